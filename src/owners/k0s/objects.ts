import { posix } from 'node:path';
import { type Cluster, type HostRow, hostRows } from '../../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../../model/errors.js';
import type { MemberRecord } from '../../model/facts/facts.js';
import { dataDirOf } from '../../model/facts/settings.js';
import { canonicalHost } from '../../model/facts/urls.js';
import { K0S, UNIT } from '../../platforms/members/k0s.js';
import { must } from '../../remote/commands.js';
import type { Fleet } from '../../remote/fleet.js';
import { sh } from '../../remote/quote.js';

export const RESOURCE = 'etcdmembers.etcd.k0sproject.io';

const REQUEST_TIMEOUT = '--request-timeout=15s';

export interface EtcdMember {
  metadata: { name: string };
  spec?: { leave?: boolean };
  status?: {
    memberID?: string;
    peerAddress?: string;
    reconcileStatus?: string;
    message?: string;
    conditions?: { type: string; status: string }[];
  };
}

export function recordOf({ metadata, spec, status }: EtcdMember): MemberRecord {
  return {
    name: metadata.name,
    id: status?.memberID?.toLowerCase().replace(/^0+(?=.)/, '') || undefined,
    address: status?.peerAddress ? canonicalHost(status.peerAddress) : undefined,
    leaving: spec?.leave || undefined,
    left: status?.conditions?.some((each) => each.type === 'Joined' && each.status === 'False') || undefined,
  };
}

export function k0sRows(cluster: Cluster): HostRow[] {
  return hostRows(cluster).filter((row) => row.machine.etcd?.platform === K0S);
}

/** Runs k0s on one controller. `args` gets its data directory. */
export async function runK0s(
  { name, machine }: HostRow,
  fleet: Fleet,
  what: string,
  args: (root: string) => string[],
  timeoutMs?: number,
): Promise<string> {
  const root = posix.dirname(dataDirOf(machine.etcd?.settings ?? {}));
  // kubectl's cache would otherwise land in root's home, even for a plan.
  const script = sh`KUBECACHEDIR=/run/quorate-kubectl KUBECONFIG=${root}/pki/admin.conf ${machine.etcd?.needs[0] ?? K0S} ${args(root)}`;
  return must(await fleet.shell(name), what, script, { timeoutMs });
}

interface Choice {
  except?: string;
  /** It is slow, and would fail in the same way on the next controller. */
  once?: boolean;
  timeoutMs?: number;
}

/** Runs k0s on the first controller on which that works. Each has an API server of its own. */
export async function onAController(
  cluster: Cluster,
  fleet: Fleet,
  what: string,
  args: (root: string) => string[],
  { except, once, timeoutMs }: Choice = {},
): Promise<string> {
  const rows = k0sRows(cluster).filter((row) => row.up && !row.member?.learner && row.name !== except);
  const fix = `See why the Kubernetes API does not serve: journalctl -u ${UNIT}. EtcdMember objects need k0s 1.30 or later.`;
  let failure = `no controller serves, so quorate could not ${what}`;
  for (const row of rows.sort((a, b) => Number(b.host.wanted) - Number(a.host.wanted))) {
    if (once && (await whyApiUnready(row, fleet))) continue;
    try {
      return await runK0s(row, fleet, what, args, timeoutMs);
    } catch (error) {
      failure = messageOf(error);
      if (once) break;
    }
  }
  throw new QuorateError(failure, fix);
}

export function kubectl(cluster: Cluster, fleet: Fleet, what: string, ...args: string[]): Promise<string> {
  return onAController(cluster, fleet, what, () => ['kubectl', REQUEST_TIMEOUT, ...args]);
}

/** A controller's admin.conf names its own API server. */
export function whyApiUnready(row: HostRow, fleet: Fleet): Promise<string | undefined> {
  const args = ['kubectl', REQUEST_TIMEOUT, 'get', '--raw=/readyz'];
  return runK0s(row, fleet, 'see its API server ready', () => args).then(() => undefined, messageOf);
}

export async function readObjects(cluster: Cluster, fleet: Fleet): Promise<EtcdMember[]> {
  return JSON.parse(await kubectl(cluster, fleet, 'read the EtcdMember objects', 'get', RESOURCE, '-o', 'json')).items;
}
