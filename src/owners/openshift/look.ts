import { messageOf } from '../../model/errors.js';
import type { Desired } from '../../model/facts/desired.js';
import {
  type Answer,
  type Facts,
  hostFacts,
  type Member,
  type MemberRecord,
  type Reach,
} from '../../model/facts/facts.js';
import { canonicalHost, hostOf, hostPort, parseUrl } from '../../model/facts/urls.js';
import { compareVersions } from '../../model/facts/version.js';
import { unique } from '../../model/words.js';
import { OPENSHIFT } from '../../platforms/members/openshift-node.js';
import type { Etcd } from '../../remote/etcd-api.js';
import type { Fleet } from '../../remote/fleet.js';
import { sh } from '../../remote/quote.js';
import { dialled, dialScript } from '../../remote/reach.js';
import type { CsrObject, NodeObject } from './csr.js';
import { etcdInPod } from './etcdctl.js';
import { urlAt } from './member-steps.js';
import type { Oc } from './oc.js';
import { CONFIG, type Details, type EtcdConfig, intentIn } from './override.js';
import { execArgs, Pods } from './pods.js';
import { ofKind, staleSecrets } from './secrets.js';
import { OLD_SNAPSHOT_DIR } from './snapshot.js';

interface PodObject {
  metadata: { name: string };
  status?: { conditions?: { type: string; status: string }[] };
}

/** Fills in the hosts and the members' answers, through `oc` alone. Gives the Nodes, and the rest that the role needs. */
export async function lookThroughOc(
  oc: Oc,
  desired: Desired,
  facts: Facts,
  fleet: Fleet,
): Promise<{ records: MemberRecord[]; details: Details }> {
  const [{ items }, config] = await Promise.all([
    oc.get<{ items: { kind: string }[] }>('nodes,pods,certificatesigningrequests'),
    oc.get<EtcdConfig>(...CONFIG),
  ]);
  const nodes = ofKind<NodeObject>(items, 'Node');
  const podOf = (name: string): PodObject | undefined =>
    ofKind<PodObject>(items, 'Pod').find(({ metadata }) => metadata.name === `etcd-${name}`);
  const ready = (name: string): boolean =>
    podOf(name)?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
  const withPods = nodes.map(({ metadata }) => metadata.name).filter(podOf);
  const pods = new Pods(oc, unique([...withPods.filter(ready), ...withPods]));
  fleet.etcdThrough = ({ url }) => etcdInPod(pods, url);

  // The container's own list of endpoints needs no guess at the members' addresses.
  const members = await etcdInPod(pods, undefined).members();
  const hosts = desired.hosts.flatMap((host) => {
    const node = nodes.find(({ metadata }) => metadata.name === (host.vars.etcd_member_name ?? host.name));
    const address = node && addressOf(node, members);
    return node && address ? [{ host, node, name: node.metadata.name, address }] : [];
  });
  const asked = hosts.filter(({ host }) => !host.vars.etcd_maintenance);
  const replies = await Promise.all(members.map((member) => askMember(pods, member)));
  facts.answers = replies.filter((reply) => typeof reply !== 'string');
  for (const { host, name, address } of asked) {
    const machine = hostFacts(facts, host.name);
    const url = urlAt(address, 2379);
    const reply = replies[members.findIndex(({ clientUrls }) => clientUrls.map(hostOf).includes(address))];
    if (typeof reply === 'object') reply.host = host.name;
    Object.assign(machine, { hostname: name, knownAs: [address] });
    machine.etcd = {
      platform: OPENSHIFT,
      service: `etcd-${name}`,
      enabled: false,
      user: 'root',
      needs: [],
      files: [],
      running: typeof reply === 'object',
      settings: { name, 'listen-client-urls': url, 'initial-advertise-peer-urls': urlAt(address, 2380) },
      silence: typeof reply === 'string' ? { kind: 'unreachable', message: reply } : undefined,
    };
  }

  const serving = asked.filter(({ host }) => facts.answers.some((answer) => answer.host === host.name));
  const silent = members.filter((_, i) => typeof replies[i] === 'string').flatMap((member) => member.peerUrls);
  const probes = serving.flatMap(({ host, name }) =>
    silent.map(parseUrl).map(async (url) => {
      hostFacts(facts, host.name).reach[hostPort(url)] = await reachFrom(oc, name, url);
    }),
  );
  const others = asked.filter((each) => !serving.includes(each));
  const stale = others.map(async ({ name, address }) => ((await staleSecrets(oc, name, address))[0] ? [name] : []));
  const littered = serving.map(async ({ name }) =>
    (await oc.attempt(execArgs(name, sh`[ -e ${OLD_SNAPSHOT_DIR} ]`))).code === 0 ? [name] : [],
  );
  const [staleOnes, oldSnapshots] = await Promise.all([Promise.all(stale), Promise.all(littered), Promise.all(probes)]);
  const { csrsOf } = await import('./csr.js');
  const csrs = asked.flatMap(({ node }) => csrsOf(node, nodes, ofKind<CsrObject>(items, 'CertificateSigningRequest')));
  return {
    records: hosts.map(({ name, address }) => ({ name, address })),
    details: {
      intent: intentIn(config),
      pods: withPods,
      staleSecrets: staleOnes.flat(),
      csrs,
      signsBetweenRollouts: hosts.some(({ node }) => isAtLeast417(node)),
      oldSnapshots: oldSnapshots.flat(),
    },
  };
}

/** OpenShift 4.17 has Kubernetes 1.30. An upgrade brings the operator to a release before any node. */
function isAtLeast417({ status }: NodeObject): boolean {
  const [version] = /\d+\.\d+\.\d+/.exec(status?.nodeInfo?.kubeletVersion ?? '') ?? [];
  return version !== undefined && compareVersions(version, '1.30.0') >= 0;
}

/** Of a node's internal addresses, the one that is a member's, or else the first of the members' family. */
function addressOf(node: NodeObject, members: Member[]): string | undefined {
  const used = members.flatMap((member) => member.peerUrls.map(hostOf));
  const own = (node.status?.addresses ?? []).flatMap(({ type, address }) =>
    type === 'InternalIP' ? [canonicalHost(address)] : [],
  );
  return own.find((ip) => used.includes(ip)) ?? own.find((ip) => ip.includes(':') === used[0]?.includes(':'));
}

/** Its answer, or why there is none. */
async function askMember(pods: Pods, { id, clientUrls: [url] }: Member): Promise<Answer | string> {
  if (!url) return 'it has never started';
  const etcd: Etcd = etcdInPod(pods, url);
  try {
    const { clusterId, memberId, version, leaderId, raftTerm, raftIndex, revision, ...rest } = await etcd.status();
    if (memberId !== id) return `member ${memberId} answers at ${url}`;
    const serving = leaderId !== undefined && !rest.isLearner;
    const readable = serving && (await etcd.read().catch(() => undefined)) !== undefined;
    const [members, alarms] = readable ? await Promise.all([etcd.members(), etcd.alarms()]) : [];
    return {
      host: null,
      clusterId,
      memberId,
      version,
      leaderId,
      raftTerm,
      raftIndex,
      revision,
      readable,
      dbBytes: rest.dbSize,
      dbBytesInUse: rest.dbSizeInUse,
      alarms: alarms ?? [],
      members: members?.sort((a, b) => (a.id < b.id ? -1 : 1)),
    };
  } catch (error) {
    return messageOf(error);
  }
}

/** etcd's pods are on their nodes' network, so this is what the node meets. */
async function reachFrom(oc: Oc, node: string, { host, port }: { host: string; port: number }): Promise<Reach> {
  return dialled((await oc.attempt(execArgs(node, dialScript(host, port, 2000)))).stdout);
}
