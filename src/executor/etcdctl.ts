import { isLoginRefused, mayAdminister } from '../model/checks/login.js';
import type { Cluster, Row } from '../model/cluster/cluster.js';
import { type EtcdctlCall, etcdctlCalls, savesSnapshot } from '../model/cluster/etcdctl-call.js';
import { QuorateError } from '../model/errors.js';
import { etcdOn } from '../model/facts/facts.js';
import { listed, unique } from '../model/words.js';
import { runInForeground, type Streams } from '../remote/foreground.js';
import { sh } from '../remote/quote.js';
import { etcdToolsOn, prepareEtcdctl } from '../steps/support/etcd-tools.js';
import { type Options, Session } from './session.js';

export interface EtcdctlOptions extends Options, Streams {
  /** etcdctl's arguments. */
  args: string[];
  /** The host whose member is to be the only endpoint. By default, every voter is one. */
  member?: string;
  onNotice?(text: string): void;
}

export interface EtcdctlResult {
  /** Where it ran. */
  host: string;
  code: number;
  stderr: string;
}

/** Runs a member's own etcdctl on its host. No lock is taken, and nothing checks what the command does. */
export function etcdctl(options: EtcdctlOptions): Promise<EtcdctlResult> {
  return Session.with({ ...options, facts: undefined }, async (session) => {
    const cluster = await session.look();
    const calls = callsFor(cluster, options);
    for (const call of calls) {
      const host = call.row.name;
      const { etcdctl: path } = await etcdToolsOn(await session.fleet.shell(host), etcdOn(cluster.facts, host));
      if (path) return run(session, path, call, options);
    }
    throw new QuorateError(
      `No etcdctl was found on ${listed(calls.map(({ row }) => row.name))}`,
      "Put the etcdctl of a release of etcd in /usr/local/bin on a member's host.",
    );
  });
}

function callsFor(cluster: Cluster, { args, member }: EtcdctlOptions): EtcdctlCall[] {
  if (cluster.facts.controller?.hostless) {
    throw new QuorateError(
      "quorate has no shell on OpenShift 4's nodes",
      'Its pods have etcdctl ready: oc rsh -n openshift-etcd -c etcdctl etcd-NODE etcdctl',
    );
  }
  const only = member === undefined ? undefined : memberNamed(cluster, member);
  const [conflict] = only ? [] : cluster.conflicts;
  if (conflict) throw new QuorateError(conflict.message, `${conflict.fix} To ask one member, add --member HOST.`);
  const calls = etcdctlCalls(cluster, args, only);
  if (calls.length === 0) {
    const unreachable = cluster.facts.hosts.find((machine) => machine.unreachable)?.unreachable;
    const what = only ? `${only.name} cannot be asked from any host` : 'No running member can be reached';
    throw new QuorateError(
      what + (unreachable ? `. ${unreachable.message}` : ''),
      unreachable?.fix ?? 'See why: quorate status',
    );
  }
  const [refusal] = isLoginRefused(cluster) && calls.some(({ logsIn }) => logsIn) ? mayAdminister(cluster) : [];
  if (refusal) throw new QuorateError(refusal.message, refusal.fix);
  return calls;
}

function memberNamed({ rows }: Cluster, name: string): Row {
  const members = rows.filter(({ member }) => member);
  const row = members.find((each) => each.name === name) ?? members.find(({ member }) => member?.name === name);
  if (row) return row;
  const names = unique(members.map((each) => each.name));
  throw new QuorateError(
    `${name} is no member`,
    names.length > 0 ? `The members are ${listed(names)}.` : 'See why: quorate status',
  );
}

async function run(
  { fleet, auth }: Session,
  path: string,
  { row, args, logsIn }: EtcdctlCall,
  options: EtcdctlOptions,
): Promise<EtcdctlResult> {
  if (savesSnapshot(args))
    options.onNotice?.(`The file is written on ${row.name}. For one here: quorate apply backup -e dest=FILE`);
  // The password goes by standard input into the environment, as anyone on the host can read a command line.
  const script = `${prepareEtcdctl(path)}
IFS= read -r login; [ -z "$login" ] || export ETCDCTL_USER="$login"
${sh`exec ${path} ${args}`}`;
  const login = auth && logsIn ? `${auth.user}:${auth.password}` : '';
  const { code, stderr } = await runInForeground(await fleet.shell(row.name), script, login, options);
  // With --debug, etcdctl prints its environment.
  return { host: row.name, code, stderr: login ? stderr.replaceAll(login, `${auth?.user}:********`) : stderr };
}
