import { envLines, type Layout } from './layout.js';
import { openshift } from './openshift.js';
import { homeMade } from './per-host.js';

/** The rpm of RHEL and CentOS 7, set up by hand: quoted values among the defaults that it ships as comments. */
export const rhel: Layout = {
  ...homeMade,
  binDir: '/usr/bin',
  dataDir: '/var/lib/etcd/default.etcd',

  config(settings, host, version) {
    const shipped = `#[Member]\n#ETCD_WAL_DIR=""\n#ETCD_LISTEN_PEER_URLS="http://localhost:2380"\n#ETCD_NAME="default"\n`;
    // openshift-ansible installs this same rpm, whose unit runs etcd through `bash -c`.
    const unit = openshift.config(settings, host, version).filter(({ path }) => path.endsWith('.service'));
    return [{ path: '/etc/etcd/etcd.conf', content: `${shipped}${envLines(settings, '"')}#\n#[Proxy]\n` }, ...unit];
  },
};
