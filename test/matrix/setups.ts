import { artifactOnHost, type ClusterOptions, type Host, installCluster } from '../lab/index.js';
import { AUTOBASE_TLS } from '../lab/installers/autobase.js';
import { installCompose } from '../lab/installers/compose.js';
import { OWN_LOG, OWN_WAL } from '../lab/installers/hand-made.js';
import { installKubeadmEtcd } from '../lab/installers/kubeadm.js';
import { OPSNULL_WAL } from '../lab/installers/kubeasz.js';
import { installKubelet } from '../lab/installers/kubelet.js';
import { unitFile } from '../lab/installers/layout.js';
import { PIGSTY_PASSWORD, pigstyInventory } from '../lab/installers/pigsty.js';
import { installK3s } from '../lab/installers/rancher.js';
import { serveSrvRecords } from '../lab/installers/srv-records.js';
import { SRV_DOMAIN } from '../lab/installers/upstream.js';
import type { Refusal, Setup } from './setup.js';

/** One of the lab's layouts under systemd. */
function unit(options: Omit<ClusterOptions, 'hosts'> & Pick<Setup, 'version'>): Pick<Setup, 'version' | 'install'> {
  return {
    version: options.version,
    async install(lab, hosts) {
      const cluster = await installCluster(lab, { ...options, hosts });
      return { cluster, ca: cluster.ca };
    },
  };
}

/** As `restart: always` would. */
async function startContainerAtBoot(host: Host): Promise<void> {
  const service = ['Type=oneshot', 'RemainAfterExit=yes', 'ExecStart=/usr/bin/docker compose start etcd'];
  await host.writeAll([unitFile('/etc/systemd/system/containers.service', 'Containers', service)]);
  await host.sh('systemctl enable --quiet containers');
}

const PASSWORD = 'matrix-password';
const BY_NAME = { peerAddress: (host: Host) => host.name, clientAddress: (host: Host) => host.name };
const discoverySrv = unit({ layout: 'discovery-srv', version: '3.6', keyType: 'ec', ...BY_NAME });
const dataIn = (dir: string) => `ls ${dir}/member/snap/db`;

const NO_TLS: Refusal = {
  because: 'The members speak plain HTTP, so there is no certificate to replace.',
  says: { renew: /use no certificates/, 'redeploy-ca': /use no certificates/ },
};

export const SETUPS: Record<string, Setup> = {
  openshift: {
    source: 'openshift-ansible 3.9 on rpm hosts',
    ...unit({ layout: 'openshift', version: '3.2' }),
    keeps: dataIn('/var/lib/etcd'),
  },
  rhel: {
    source: "CentOS 7's rpm, whose `bash -c` repeats variables as flags",
    ...unit({ layout: 'rhel', version: '3.3' }),
    keeps: dataIn('/var/lib/etcd/default.etcd'),
  },
  debian: {
    source: "Debian's package, without TLS",
    ...unit({ layout: 'debian', version: '3.4' }),
    joinerName: (host) => host.name,
    keeps: dataIn('/var/lib/etcd/default'),
    refusal: NO_TLS,
  },
  hardway: {
    source: "Kubernetes the Hard Way, 2021: flags in the unit, and Kubernetes' own CA",
    ...unit({ layout: 'hardway', version: '3.4' }),
    keeps: dataIn('/var/lib/etcd'),
  },
  kubespray: {
    source: 'kubespray, with `etcd_deployment_type: host`',
    ...unit({ layout: 'kubespray', version: '3.5-late' }),
    joinerName: (_host, index) => `etcd${index + 1}`,
    keeps: 'test -s /etc/ssl/etcd/ssl/ca-key.pem',
  },
  kubeadm: {
    source: "kubeadm's external etcd: static pods under a real kubelet, with `etcdutl` added to one host",
    version: '3.5',
    flavour: 'containers',
    prepare: (host) => installKubelet(host),
    async install(lab, [first, ...others]) {
      const cluster = await installKubeadmEtcd(lab, [first, ...others], { external: true });
      // A restore needs it on a host, and says so.
      await first.sh(`cp ${await artifactOnHost('etcd-3.5')}/usr/bin/etcdutl /usr/local/bin`);
      const read = (suffix: string) => first.read(`/etc/kubernetes/pki/etcd/ca.${suffix}`);
      return { cluster, ca: { cert: await read('crt'), key: await read('key') } };
    },
    joinerName: (host) => host.name,
    keeps: 'test "$(ls /etc/kubernetes/manifests)" = etcd.yaml',
  },
  kubeasz: {
    source: 'kubeasz: hosts and members named by address, and an empty `--wal-dir=`',
    ...unit({ layout: 'kubeasz', version: '3.6' }),
    inventory: (lab, hosts) => lab.inventory({ etcd: hosts.map((host) => host.ip) }),
    inventoryName: (host) => host.ip,
    joinerName: (host) => `etcd-${host.ip}`,
    keeps: dataIn('/var/lib/etcd'),
  },
  opsnull: {
    source: "opsnull's Kubernetes guide: `--wal-dir`, and one certificate for all",
    ...unit({ layout: 'opsnull', version: '3.4' }),
    keeps: `ls ${OPSNULL_WAL}/*.wal`,
  },
  etcdadm: {
    source: 'etcdadm: a unit with no start timeout',
    ...unit({ layout: 'etcdadm', version: '3.5' }),
    keeps: 'test -x /opt/bin/etcd',
  },
  autobase: {
    source: 'autobase: one certificate for all, and RSA-4096 keys',
    ...unit({ layout: 'autobase', version: '3.5-late' }),
    inventory: (lab, hosts) => lab.inventory({ etcd_cluster: hosts }),
    joinerName: (host) => host.name,
    keeps: `test -s ${AUTOBASE_TLS}/server.crt`,
  },
  pigsty: {
    source: "Pigsty: password authentication, and the CA on the operator's machine",
    ...unit({ layout: 'pigsty', version: '3.6', password: PIGSTY_PASSWORD }),
    inventory: (lab, hosts) => pigstyInventory(lab, hosts, { vars: { etcd_root_password: PIGSTY_PASSWORD } }),
    inventoryName: (host) => host.ip,
    joinerName: (_host, index) => `etcd-${index + 1}`,
    keeps: 'test -s /etc/etcd/etcd.pass',
    // Pigsty's next run would bring its own CA back.
    risks: { 'redeploy-ca': 'new-ca' },
  },
  contrib: {
    source: "etcd's `contrib/systemd` unit, which names members `%m`, and a drop-in",
    ...unit({ layout: 'contrib', version: '3.7', keyType: 'ec' }),
    keeps: dataIn('/var/lib/etcd'),
  },
  'sample-config': {
    source: "etcd's `etcd.conf.yml.sample`: empty keys, no data directory, RSA-only cipher suites",
    ...unit({ layout: 'sample-config', version: '3.5' }),
    keeps: dataIn('/var/lib/etcd/$(hostname).etcd'),
  },
  'static-guide': {
    source: "etcd's clustering guide, static: no `--data-dir`, under a `WorkingDirectory`",
    ...unit({ layout: 'static-guide', version: '3.7', keyType: 'ec' }),
    keeps: dataIn('/var/lib/etcd/*.etcd'),
  },
  'discovery-srv': {
    source: "etcd's clustering guide, DNS discovery",
    ...discoverySrv,
    domain: SRV_DOMAIN,
    async install(lab, hosts) {
      await serveSrvRecords(hosts);
      return discoverySrv.install(lab, hosts);
    },
    keeps: dataIn('/var/lib/etcd/*.etcd'),
  },
  'auto-tls': {
    source: "etcd's clustering guide, automatic certificates",
    version: '3.6',
    // The installer's CA signs nothing here.
    install: async (lab, hosts) => ({
      cluster: await installCluster(lab, { layout: 'auto-tls', version: '3.6', hosts }),
    }),
    keeps: 'ls /var/lib/etcd/*.etcd/fixtures/peer/cert.pem',
    refusal: {
      because: 'Each member signs its own certificates, so there is no CA.',
      says: { renew: /auto-tls/, 'redeploy-ca': /auto-tls/ },
    },
  },
  password: {
    source: "etcd's authentication guide: a password for root, on Debian's layout without TLS",
    ...unit({ layout: 'debian', version: '3.7', password: PASSWORD }),
    inventory: (lab, hosts) => lab.inventory({ etcd: hosts, vars: { etcd_user: 'root', etcd_password: PASSWORD } }),
    keeps: dataIn('/var/lib/etcd/default'),
    refusal: NO_TLS,
  },
  'relative-data-dir': {
    source: "etcd's security guide: a relative `--data-dir`",
    ...unit({ layout: 'relative-data-dir', version: '3.2', keyType: 'ec' }),
    keeps: dataIn('/var/lib/etcd/*'),
  },
  'dns-names': {
    source: 'Hand-made: `--config-file`, with DNS names in the URLs',
    ...unit({ layout: 'configfile', version: '3.6', keyType: 'ec', ...BY_NAME }),
    domain: 'example.com',
    keeps: 'grep "^advertise-client-urls: .*//$(hostname):" /etc/etcd/etcd.yml',
  },
  'drop-ins': {
    source: "Hand-made: Debian's package under two drop-ins, with `%H` in the URLs",
    ...unit({ layout: 'drop-ins', version: '3.5', keyType: 'ec', ...BY_NAME }),
    joinerName: (host) => host.name,
    keeps: 'pgrep -f "^/usr/bin/etcd .*--election-timeout"',
  },
  'own-directories': {
    source: 'Hand-made: the WAL and a log file in directories of their own',
    ...unit({ layout: 'own-directories', version: '3.7', keyType: 'ec' }),
    keeps: `ls ${OWN_WAL}/*.wal ${OWN_LOG}`,
  },
  'thin-wrapper': {
    source: 'Hand-made: a script starts etcd, and the unit has the settings',
    ...unit({ layout: 'thin-wrapper', version: '3.3', keyType: 'ec' }),
    keeps: 'test -x /usr/local/sbin/start-etcd',
  },
  'wrapper-script': {
    source: 'Hand-made: a script starts etcd, and has the flags',
    ...unit({ layout: 'wrapper-script', version: '3.5-late', keyType: 'ec' }),
    keeps: 'test -x /usr/local/sbin/start-etcd',
  },
  k3s: {
    source: 'A stand-in for k3s, around real etcd',
    version: '3.6',
    install: async (lab, hosts) => ({ cluster: await installK3s(lab, { hosts, version: '3.6' }) }),
    refusal: {
      because: "k3s writes etcd's config and certificates at each start. The answer gives k3s's own procedure.",
      says: {
        grow: /Install k3s there as a server/,
        replace: /kubectl delete node/,
        address: /does not change the address of .*kubectl delete node/s,
        renew: /k3s certificate rotate`/,
        'redeploy-ca': /k3s certificate rotate-ca/,
        restore: /--cluster-reset-restore-path/,
        'recover-quorum': /k3s server --cluster-reset/,
      },
    },
  },
  compose: {
    source: 'A stand-in for Docker Compose, around real etcd',
    version: '3.7',
    async install(lab, hosts) {
      const cluster = await installCompose(lab, { hosts, version: '3.7' });
      await Promise.all(hosts.map(startContainerAtBoot));
      return { cluster };
    },
    refusal: {
      because:
        "The settings are in a Compose file, which quorate does not edit. The answer gives etcd's own procedure.",
      says: {
        grow: /etcdctl member add/,
        replace: /etcdctl member remove/,
        address: /etcdctl member update/,
        renew: /Replace the certificate files/,
        'redeploy-ca': /trust both CAs/,
        restore: /etcdutl snapshot restore/,
        'recover-quorum': /etcdutl snapshot restore/,
      },
    },
  },
};
