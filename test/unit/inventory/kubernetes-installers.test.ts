import { expect } from 'chai';
import { load } from './support.js';

const varsOf = ({ hosts }) => Object.fromEntries(hosts.map(({ name, vars }) => [name, vars]));

describe("kubespray's inventory", () => {
  const hosts = '[kube_control_plane]\nm\n[etcd:children]\nkube_control_plane\n[kube_node]\nw\n[calico_rr]\nrr\n';

  it('names the nodes, and makes no worker a host to contact', async () => {
    const { desired } = await load(hosts);
    expect(desired.installer).to.deep.equal({ name: 'kubespray', nodes: ['m', 'rr', 'w'], calicoOnEtcd: false });
    expect(desired.hosts.map(({ name }) => name)).to.deep.equal(['m']);
  });

  for (const [vars, expected] of [
    ['calico_datastore: etcd', true],
    ['calico_datastore: "etcd"\r\nkube_network_plugin: calico\r\n', true],
    ['calico_datastore: kdd', false],
    ['calico_datastore: etcd\nkube_network_plugin: flannel', false],
  ]) {
    it(`reads ${JSON.stringify(vars)} for k8s_cluster, which it need not declare, or for all`, async () => {
      for (const file of ['group_vars/k8s_cluster/net.yml', 'group_vars/all.yml']) {
        const { desired } = await load({ hosts, [file]: vars });
        expect(desired.installer.calicoOnEtcd, file).to.equal(expected);
      }
    });
  }

  it("takes etcd's own address before the host's, and passes over one that is made of facts", async () => {
    const lines = [
      'a ip=10.0.0.1 etcd_access_address=10.1.0.1 etcd_address=10.2.0.1',
      'b ip=10.0.0.2 etcd_address=10.2.0.2 etcd_access_address=b.example',
      'c etcd_ip=10.3.0.3 etcd_address=10.2.0.3',
      'd ip=10.0.0.4 etcd_address="{{ ansible_eth1.ipv4.address }}"',
      'e ip=10.0.0.5 ip6=2001:db8::5 ipv4_stack=false',
      'f ip=10.0.0.6 ip6=2001:db8::6',
    ];
    const { desired } = await load(`[etcd]\n${lines.join('\n')}\n[kube-node]\nw`);
    expect(varsOf(desired)).to.deep.equal({
      a: { etcd_ip: '10.1.0.1' },
      b: { etcd_ip: '10.2.0.2', etcd_hostname: 'b.example' },
      c: { etcd_ip: '10.3.0.3' },
      d: { etcd_ip: '10.0.0.4' },
      e: { etcd_ip: '2001:db8::5' },
      f: { etcd_ip: '10.0.0.6' },
    });
  });
});

describe("kubeasz's inventory", () => {
  it('gives the masters, the addresses, the data directory and the place of the CA', async () => {
    const hosts = [
      "[etcd]\n192.0.2.1\n[kube_master]\n192.0.2.2 k8s_nodename='master-01'\n[kube_node]\n192.0.2.3\n[harbor]\n[ex_lb]",
      '[all:vars]\nCLUSTER_NETWORK="calico"\nbase_dir="/etc/kubeasz"\ncluster_dir="{{ base_dir }}/clusters/one"',
    ].join('\n');
    const files = { hosts, 'config.yml': 'ETCD_DATA_DIR: "/data/etcd"\nETCD_WAL_DIR: ""' };
    const { desired } = await load(files, { extraVars: ['@config.yml'] });
    expect(desired.hosts.map(({ name, master, vars }) => [name, master, vars])).to.deep.equal([
      ['192.0.2.1', false, { etcd_ip: '192.0.2.1', etcd_member_name: 'etcd-192.0.2.1', etcd_data_dir: '/data/etcd' }],
      ['192.0.2.2', true, {}],
    ]);
    const { caDirs, ...rest } = desired.installer;
    expect(rest).to.deep.equal({ name: 'kubeasz', nodes: ['192.0.2.2', '192.0.2.3'], calicoOnEtcd: true });
    expect(caDirs.join()).to.match(/^\/etc\/kubeasz\/clusters\/one\/ssl,\/.*quorate-inventory-\w+\/ssl$/);
  });
});
