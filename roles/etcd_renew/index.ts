import { leftToPigsty } from '../../src/model/checks/next-run.js';
import { warning } from '../../src/model/plan.js';
import { type Daemon, daemonName, isSameDaemon } from '../../src/model/tls/daemons.js';
import { listed } from '../../src/model/words.js';
import { usesTls } from '../../src/procedures/ca-change/begin.js';
import { supplyAllCertificates } from '../../src/procedures/certificates/leaves.js';
import { restartClientsWithNewCertificates } from '../../src/procedures/clients.js';
import type { Role } from '../role.js';

/** New certificates for all members and clients, due or not. */
export const etcdRenew: Role = {
  name: 'etcd_renew',
  job: 'certificates',
  once: () => true,
  finish: restartClientsWithNewCertificates,

  plan(draft, { hosts }) {
    if (draft.report(...usesTls(draft.cluster))) return;
    const left = leftToPigsty(draft.cluster).filter(({ machine }) => hosts.includes(machine.name));
    const why = (daemon: Daemon): string | undefined =>
      left.some((each) => isSameDaemon(each, daemon)) ? undefined : 'the playbook asks for new certificates';
    supplyAllCertificates(draft, hosts, why, true);
    if (left.length === 0) return;
    const message = `The certificates of ${listed(left.map(daemonName))} are PostgreSQL's too, so they are left alone`;
    draft.report(warning(null, message, 'Pigsty issues those: pgsql.yml -t pg_cert'));
  },
};
