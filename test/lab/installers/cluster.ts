import { artifactOnHost } from '../cache.js';
import { Cluster } from '../cluster.js';
import type { Host } from '../host.js';
import type { Lab } from '../lab.js';
import type { KeyPair, KeyType } from '../pki.js';
import { waitFor } from '../process.js';
import { autobase } from './autobase.js';
import { configfile } from './configfile.js';
import { debian } from './debian.js';
import { etcdadm } from './etcdadm.js';
import { dropIns, ownDirectories, thinWrapper, wrapperScript } from './hand-made.js';
import { hardway } from './hardway.js';
import { kubeasz, opsnull } from './kubeasz.js';
import { kubespray, kubesprayEvents } from './kubespray.js';
import { DEFAULT_VERSION, type EtcdVersion, type Layout, type Settings } from './layout.js';
import { openshift } from './openshift.js';
import { pigsty } from './pigsty.js';
import { rhel } from './rhel.js';
import { type Addressing, memberSettings } from './settings.js';
import { autoTls, contrib, discoverySrv, relativeDataDir, sampleConfig, staticGuide } from './upstream.js';

const LAYOUTS = {
  openshift,
  debian,
  hardway,
  configfile,
  kubespray,
  autobase,
  pigsty,
  kubeasz,
  opsnull,
  rhel,
  etcdadm,
  contrib,
  'sample-config': sampleConfig,
  'static-guide': staticGuide,
  'auto-tls': autoTls,
  'discovery-srv': discoverySrv,
  'relative-data-dir': relativeDataDir,
  'drop-ins': dropIns,
  'wrapper-script': wrapperScript,
  'thin-wrapper': thinWrapper,
  'own-directories': ownDirectories,
};
export type LayoutName = keyof typeof LAYOUTS;

const AUTO_TLS = { 'auto-tls': true, 'peer-auto-tls': true };

export interface ClusterOptions extends Addressing {
  hosts: Host[];
  layout?: LayoutName;
  version?: EtcdVersion;
  tls?: boolean;
  /** `auto-tls` and `peer-auto-tls`, in place of certificates. For layouts that write flags or variables. */
  autoTls?: boolean;
  /** Turns authentication on, with this password for root. */
  password?: string;
  /** Until the leaves, or the CA, expire. A fraction such as 10 / 86400 lets that happen during a test. */
  certDays?: number;
  caDays?: number;
  keyType?: KeyType;
  /** More etcd settings, by flag name. */
  settings?: Settings;
  /** kubespray's second cluster too. */
  events?: boolean;
}

export class InstalledCluster extends Cluster {
  events: Cluster | undefined;

  constructor(
    lab: Lab,
    readonly options: ClusterOptions & { layout: LayoutName; version: EtcdVersion },
    /** The CA that it was installed with. */
    readonly ca: KeyPair | undefined,
  ) {
    super(lab, options.hosts);
  }

  get dataDir(): string {
    return LAYOUTS[this.options.layout].dataDir;
  }

  /** Writes the installer's certificate files anew, with no restart. Negative `days` give expired leaves. */
  async reissueCertificates(days = this.options.certDays): Promise<void> {
    const { ca, hosts, lab, options } = this;
    if (!ca) throw new Error('This cluster has no TLS');
    const files = await LAYOUTS[options.layout].certificates({
      hosts,
      ca,
      issue: (spec) => lab.pki.issue(ca, { days, keyType: options.keyType, ...spec }),
      namesOf: (host) => [host.name, ...host.ips],
    });
    await Promise.all(hosts.map((host, index) => host.writeAll(files[index] ?? [])));
  }
}

/** Copies etcd, etcdctl and, from 3.5 on, etcdutl to a host. */
export async function installBinaries(host: Host, version = DEFAULT_VERSION, dir = '/usr/bin'): Promise<void> {
  await host.sh(
    `mkdir -p ${dir}; cp --remove-destination ${await artifactOnHost(`etcd-${version}`)}/usr/bin/etcd* ${dir}`,
  );
}

async function prepare(host: Host, { user, dirs, binDir }: Layout, version: EtcdVersion): Promise<void> {
  await Promise.all([
    installBinaries(host, version, binDir),
    host.sh(`id ${user} > /dev/null 2>&1 || useradd --system -U -d /var/lib/etcd -s /usr/sbin/nologin ${user}
      install -d -m 700 -o ${user} -g ${user} ${dirs.join(' ')}`),
  ]);
}

/** Type=notify: this returns once the member serves. */
async function enable(host: Host, unit: string): Promise<void> {
  await host.sh(`systemctl enable --quiet --now ${unit} || { journalctl -n 20 -u ${unit} >&2; exit 1; }`);
}

/** Installs and starts a cluster as the named installer would. By default: openshift, etcd 3.6. */
export async function installCluster(lab: Lab, given: ClusterOptions): Promise<InstalledCluster> {
  const options = { ...given, layout: given.layout ?? 'openshift', version: given.version ?? DEFAULT_VERSION };
  const { hosts, version } = options;
  const layout = LAYOUTS[options.layout];
  const tls = options.tls ?? (layout.tlsByDefault && !options.autoTls);
  if (options.layout === 'hardway') options.keyType ??= 'rsa-pkcs1';
  if (options.layout === 'autobase') options.keyType ??= 'rsa-4096';

  const [ca] = await Promise.all([
    tls ? lab.pki.newCa({ cn: layout.caName, days: options.caDays, keyType: options.keyType }) : undefined,
    ...hosts.map((host) => prepare(host, layout, version)),
  ]);
  const cluster = new InstalledCluster(lab, options, ca);
  if (tls) await cluster.reissueCertificates();

  const start = async (host: Host, layout: Layout) => {
    const secured = options.autoTls ? { ...layout, tlsSettings: () => AUTO_TLS } : layout;
    const settings = {
      ...memberSettings(secured, host, { ...options, tls: options.autoTls || tls }),
      ...options.settings,
    };
    await host.writeAll(layout.config(settings, host, version));
    await enable(host, layout.unit);
  };
  const layouts = options.events ? [layout, kubesprayEvents] : [layout];
  await Promise.all(layouts.flatMap((layout) => hosts.map((host) => start(host, layout))));
  if (options.events) cluster.events = new Cluster(lab, hosts, kubesprayEvents.ports?.client);
  await waitFor('every member to run', () => cluster.running().length === hosts.length);
  // If a host is lost before this, the leader waits long for its version, and no joiner can start meanwhile.
  const decided = `journalctl -u ${layout.unit} | grep -E 'set (the )?initial cluster version'`;
  await waitFor('the cluster version', () => hosts[0].sh(decided), { intervalMs: 50 });
  if (options.password) await cluster.requirePassword(options.password);
  lab.cluster = cluster;
  return cluster;
}

/** What installing Debian's package leaves: an empty one-member cluster, running on localhost. */
export async function installPackage(host: Host, version: EtcdVersion = '3.4'): Promise<void> {
  await prepare(host, debian, version);
  await host.writeAll(debian.config({}, host, version));
  await enable(host, debian.unit);
}
