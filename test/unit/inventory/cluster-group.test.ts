import { expect } from 'chai';
import { failure, load } from './support.js';

const namesOf = ({ desired }) => desired.hosts.map(({ name }) => name);

describe('--cluster', () => {
  const FLEET = `[etcd]\na1\nb1\n[new_etcd]\nb2\n[masters]\nam\nbm
[a]\na1\nam\nweb\n[a:vars]\netcd_cert_days=90
[b]\nb1\nb2\nbm\n[b:vars]\netcd_cert_days=400\n[webs]\nweb\n`;

  it("counts only the group's hosts, in the parts that quorate's groups give them", async () => {
    const [a, b] = [await load(FLEET, { cluster: 'a' }), await load(FLEET, { cluster: 'b' })];
    expect([namesOf(a), namesOf(b)]).to.deep.equal([
      ['a1', 'am'],
      ['b1', 'b2', 'bm'],
    ]);
    expect([...a.connections.keys()]).to.deep.equal(['a1', 'am']);
    expect(b.desired).to.deep.include({ cluster: 'b', firstEtcdHost: 'b1', vars: { etcd_cert_days: 400 } });
  });

  it('takes the hosts for members where the inventory has no [etcd]', async () => {
    const { desired } = await load('[a]\na1\na2\nam\n[b]\nb1\n[new_etcd]\na2\n[masters]\nam\n', { cluster: 'a' });
    expect(desired.hosts.map(({ name, wanted, established }) => [name, wanted, established])).to.deep.equal([
      ['a1', true, true],
      ['a2', true, false],
      ['am', false, false],
    ]);
  });

  it('refuses a group that does not exist, or that has no member', async () => {
    expect(await failure(load(FLEET, { cluster: 'wbs' }))).to.match(/no group .wbs.*\nDid you mean .webs/);
    expect(await failure(load(FLEET, { cluster: 'webs' }))).to.match(/no host of .webs. is in the group etcd/);
  });

  describe('on hosts that are in two clusters', () => {
    const hosts = '[etcd]\nn1\n[main]\nn1\n[events]\nn1\n';
    const events = 'etcd_unit: etcd-events\netcd_data_dir: /var/lib/events\nansible_user: ops\n';

    it("keeps each group's etcd variables to its own cluster", async () => {
      const files = {
        hosts: `${hosts}[main:vars]\netcd_unit=etcd\netcd_cert_days=9\n`,
        'group_vars/events.yml': events,
      };
      const [main, other] = [await load(files, { cluster: 'main' }), await load(files, { cluster: 'events' })];
      expect(main.desired.hosts[0].vars).to.deep.equal({ etcd_unit: 'etcd' });
      expect(main.connections.get('n1').user).to.equal('ops');
      expect(other.desired.hosts[0].vars).to.deep.equal({ etcd_unit: 'etcd-events', etcd_data_dir: '/var/lib/events' });
      expect(other.desired.vars).to.deep.equal({});
    });

    it('is needed, where a host gets two units from groups that are not one within the other', async () => {
      const files = { hosts: `${hosts}[main:vars]\netcd_unit=etcd\n`, 'group_vars/events.yml': events };
      expect(await failure(load(files))).to.include('--cluster events, or --cluster main');
      const { desired } = await load({
        hosts: `${hosts}[all:vars]\netcd_unit=etcd\n`,
        'group_vars/events.yml': events,
      });
      expect(desired.hosts[0].vars.etcd_unit).to.equal('etcd-events');
    });

    it("does not take the other group's unit for a group that names none", async () => {
      const files = { hosts, 'group_vars/events.yml': events };
      expect(await failure(load(files, { cluster: 'main' }))).to.include('set etcd_unit in its variables');
    });
  });
});
