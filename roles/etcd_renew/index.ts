import { leftToPigsty } from '../../src/model/checks/next-run.js';
import type { Cluster } from '../../src/model/cluster/cluster.js';
import { warning } from '../../src/model/plan.js';
import { type Daemon, daemonName, daemons, isSameDaemon } from '../../src/model/tls/daemons.js';
import type { Need } from '../../src/model/tls/leaves.js';
import { listed } from '../../src/model/words.js';
import { usesTls } from '../../src/procedures/ca-change/begin.js';
import { supplyAllCertificates } from '../../src/procedures/certificates/leaves.js';
import { restartClientsWithNewCertificates } from '../../src/procedures/clients.js';
import { PHASES } from '../../src/procedures/phases.js';
import type { Role } from '../role.js';

/** New certificates for all members and clients, due or not. */
export const etcdRenew: Role = {
  name: 'etcd_renew',
  phase: PHASES.certificates,
  job: 'certificates',
  once: () => true,
  finish: restartClientsWithNewCertificates,

  plan(draft, { hosts }) {
    if (draft.report(...usesTls(draft.cluster))) return;
    const left = leftToPigsty(draft.cluster).filter(({ machine }) => hosts.includes(machine.name));
    const why = (daemon: Daemon, { cert }: Need): string | undefined =>
      left.some((each) => isSameDaemon(each, daemon)) || isRenewedForAnother(draft.cluster, daemon, cert)
        ? undefined
        : 'the playbook asks for new certificates';
    supplyAllCertificates(draft, hosts, why, true);
    if (left.length === 0) return;
    const message = `The certificates of ${listed(left.map(daemonName))} are PostgreSQL's too, so they are left alone`;
    draft.report(warning('certificate-shared', null, message, 'Pigsty issues those: pgsql.yml -t pg_cert'));
  },
};

/** A file that two programs on a host read, as Patroni and vip-manager do, is renewed once. */
function isRenewedForAnother(cluster: Cluster, daemon: Daemon, cert: string): boolean {
  const first = daemons(cluster).find(
    ({ machine, leaves }) => machine.name === daemon.machine.name && leaves.some((leaf) => leaf.cert === cert),
  );
  return first !== undefined && !isSameDaemon(first, daemon);
}
