import { expect } from 'chai';
import { failure, load } from './support.js';

const AUTOBASE = `[etcd_cluster]  # recommendation: 3, or 5-7 nodes
10.128.64.142
10.128.64.140
10.128.64.145

[balancers]
10.128.64.150 # balancer_tags="datacenter=dc1"

[master]
10.128.64.140 hostname=pgnode01 postgresql_exists=false # patroni_tags="datacenter=dc1"

[replica]
10.128.64.142 hostname=pgnode02.db.example postgresql_exists=false
10.128.64.145 hostname=pgnode04 postgresql_exists=false new_node=true

[postgres_cluster:children]
master
replica

[pgbackrest]
10.128.64.110

[all:vars]
ansible_connection=ssh
ansible_ssh_port=22
`;

const PIGSTY = `---
all:
  children:
    infra: { hosts: { 10.10.10.9: { infra_seq: 1 } } }
    etcd: # the DCS
      hosts:
        10.10.10.10: { etcd_seq: 1 }
        10.10.10.11: { etcd_seq: 7 }
      vars: { etcd_cluster: etcd, etcd_safeguard: false }
    pg-test:
      hosts:
        10.10.10.11: { pg_seq: 1, pg_role: primary }
        10.10.10.12: { pg_seq: 2, pg_role: replica }
      vars: { pg_cluster: pg-test }
  vars:
    node_etc_hosts: ['\${admin_ip} i.pigsty']
`;

const summary = ({ desired }) =>
  desired.hosts.map(({ name, established, client, vars }) => [name, established, client, vars.etcd_member_name]);

describe("autobase's inventory", () => {
  it('names members by hostname, marks joiners, and has clients in balancers', async () => {
    const loaded = await load(AUTOBASE);
    expect(summary(loaded)).to.deep.equal([
      ['10.128.64.140', true, true, 'pgnode01'],
      ['10.128.64.142', true, true, 'pgnode02'],
      ['10.128.64.145', false, true, 'pgnode04'],
      ['10.128.64.150', false, true, undefined],
    ]);
    expect(loaded.desired.installer).to.deep.equal({ name: 'autobase', firstHost: '10.128.64.142' });
    expect(loaded.etcdPassword).to.equal(undefined);
  });

  it('yields to etcd_member_name, and passes over a hostname that is made of facts', async () => {
    const text = '[etcd_cluster]\na hostname=x etcd_member_name=y\nb hostname="{{ ansible_fqdn }}"\n';
    expect(summary(await load(text)).map((row) => row[3])).to.deep.equal(['y', undefined]);
    expect(await failure(load('[etcd_cluster]\na hostname="x y"\n'))).to.include('hostname of a is not valid');
  });

  it('lends none of its words to other inventories', async () => {
    const loaded = await load('[etcd]\na hostname=x new_node=true pg_cluster=p\n[balancers]\nb\n');
    expect(summary(loaded)).to.deep.equal([['a', true, false, undefined]]);
    expect(loaded.desired).not.to.have.property('installer');
  });
});

describe("Pigsty's inventory", () => {
  it('names members by etcd_seq, and has clients wherever pg_cluster is set', async () => {
    const loaded = await load(PIGSTY);
    expect(summary(loaded)).to.deep.equal([
      ['10.10.10.10', true, false, 'etcd-1'],
      ['10.10.10.11', true, true, 'etcd-7'],
      ['10.10.10.12', false, true, undefined],
    ]);
    expect(loaded.desired.installer).to.deep.equal({ name: 'Pigsty' });
    expect(loaded.etcdPassword).to.equal('Etcd.Root');
  });

  it('gives the password, the data directory and the port, also to a host in new_etcd', async () => {
    const text = PIGSTY.replace('etcd_cluster: etcd,', 'etcd_cluster: dcs, etcd_data: /srv/etcd, etcd_port: 2479,')
      .replace('    pg-test:', '    new_etcd: { hosts: { 10.10.10.13: { etcd_seq: "0" } } }\n    pg-test:')
      .concat('    etcd_root_password: Other.Root\n');
    const { desired, etcdPassword, secrets } = await load(text);
    const vars = { etcd_member_name: 'dcs-0', etcd_data_dir: '/srv/etcd', etcd_client_port: 2479 };
    expect(desired.hosts.at(-1)?.vars).to.deep.equal(vars);
    expect([etcdPassword, ...secrets]).to.deep.equal(['Other.Root', 'Other.Root']);
    expect(JSON.stringify(desired)).not.to.include('Other.Root');
  });

  it('finds the CA beside the inventory', async () => {
    const files = { 'site/pigsty.yml': PIGSTY, 'site/files/pki/ca/ca.key': 'a key' };
    const { desired } = await load(files, { inventory: ['site/pigsty.yml'] });
    expect(desired.installer)
      .to.have.property('caDir')
      .that.matches(/^\/.*\/site\/files\/pki\/ca$/);
  });

  it('refuses a sequence that is no number', async () => {
    const message = await failure(load(PIGSTY.replace('etcd_seq: 7', 'etcd_seq: seven')));
    expect(message).to.include('etcd_seq of 10.10.10.11 is not valid');
  });
});
