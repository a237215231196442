import { QuorateError } from '../model/errors.js';
import type { Desired } from '../model/facts/desired.js';
import { blankHost, type Facts } from '../model/facts/facts.js';
import { intentPath, isIntent } from '../model/facts/intent.js';
import { listed } from '../model/words.js';
import { readIntent } from '../procedures/read-intent.js';
import { having, listOf, mapOf, OBJECT, readStored, TEXT } from './validate.js';

const STRINGS = listOf(TEXT);
const NUMBER = { type: 'number' };
const BOOLEAN = { type: 'boolean' };
const TEXT_OR_NULL = { type: ['string', 'null'] };
const texts = (...names: string[]): Record<string, object> => Object.fromEntries(names.map((name) => [name, TEXT]));

const ETCD = having(
  {
    ...texts('platform', 'service', 'user'),
    settings: mapOf(TEXT),
    needs: STRINGS,
    files: listOf(
      having({
        ...texts('path', 'text', 'owner', 'mode'),
        syntax: { enum: ['unit', 'env', 'yaml', 'manifest', 'script'] },
      }),
    ),
  },
  {
    ...texts('binary', 'log', 'missingFile', 'editObstacle'),
    paths: STRINGS,
    host: having(texts('hostname'), texts('machineId', 'home')),
    liveSettings: mapOf(TEXT),
    silence: having(texts('message')),
  },
);
const CLIENT = having(
  { ...texts('platform', 'name', 'file', 'excerpt'), endpoints: STRINGS, shared: STRINGS, handle: mapOf(TEXT) },
  texts('caFile', 'certFile', 'keyFile'),
);
const MEMBERS = listOf(having({ ...texts('id', 'name'), peerUrls: STRINGS, clientUrls: STRINGS, learner: BOOLEAN }));
const DISK = having(
  { freeBytes: NUMBER },
  {
    ...texts('memberId', 'clusterId', 'walDir', 'brokenLink'),
    stored: having({ members: MEMBERS, removed: STRINGS }),
    unpacked: BOOLEAN,
  },
);
const HOST = having(texts('name'), {
  ...texts('hostname', 'reachedAt'),
  unreachable: having(texts('kind', 'message', 'fix')),
  knownAs: STRINGS,
  addresses: listOf(having({ ip: TEXT, prefix: NUMBER })),
  listening: listOf(having({ address: TEXT, port: NUMBER })),
  etcd: ETCD,
  disks: mapOf(DISK),
  appliedIndex: NUMBER,
  programs: mapOf(TEXT_OR_NULL),
  pki: mapOf(having({ ...texts('owner', 'mode'), certs: STRINGS })),
  signingPaths: STRINGS,
  kubelet: TEXT,
  kubeadm: having({ node: BOOLEAN }, { version: TEXT, controlPlane: having(texts('server')) }),
  clients: listOf(CLIENT),
  owed: mapOf(mapOf(STRINGS)),
  intents: listOf(having(texts('kind'))),
  reach: mapOf(TEXT),
  resolves: mapOf(STRINGS),
  connected: STRINGS,
  callers: listOf(having({ program: TEXT, to: STRINGS }, texts('unit'))),
  calicoEndpoints: STRINGS,
  helpers: STRINGS,
  stores: having({ v2Keys: STRINGS }, { strayMembers: listOf(having(texts('id', 'stored'))) }),
  checks: OBJECT,
});
const ANSWER = having(
  { ...texts('clusterId', 'memberId', 'version'), alarms: listOf(having(texts('alarm'))) },
  { members: MEMBERS, downgradeTo: TEXT },
);
const CONTROLLER = having(
  { ...texts('platform', 'source', 'mend'), records: listOf(having(texts('name'), texts('id', 'address'))) },
  { silence: having(texts('message', 'fix')), details: OBJECT },
);
const DATE = { ...TEXT, pattern: '^\\d{4}-\\d\\d-\\d\\dT' };
const SCHEMA = having(
  {
    formatVersion: { const: 1 },
    now: DATE,
    hosts: listOf(HOST),
    answers: listOf(ANSWER),
    certificates: mapOf(
      having({
        ...texts('fingerprint', 'commonName'),
        notAfter: DATE,
        signedBy: STRINGS,
        dnsNames: STRINGS,
        ips: STRINGS,
      }),
    ),
    caKeys: listOf(having(texts('ca', 'path'))),
  },
  { controller: CONTROLLER, clusterVersion: TEXT },
);

/** What `quorate facts` printed, for the hosts of this inventory. */
export async function readFacts(path: string, desired: Desired): Promise<Facts> {
  const fix = 'Gather them again: quorate facts -i INVENTORY > FILE';
  const facts = await readStored<Facts>(path, 'facts', SCHEMA, fix);
  const byName = new Map(facts.hosts.map((host) => [host.name, host]));
  const missing = desired.hosts.filter((host) => !byName.has(host.name)).map((host) => host.name);
  if (missing.length > 0) throw new QuorateError(`${path} has no facts of ${listed(missing)}`, fix);
  // Fields that a later release added are absent from older files.
  const hosts = desired.hosts.map(({ name }) => ({ ...blankHost(name), ...byName.get(name) }));
  for (const host of hosts)
    host.intents = host.intents.map((note) => (isIntent(note) ? readIntent({ ...note }, intentPath(note)) : note));
  const answers = facts.answers.map((answer) =>
    hosts.some((host) => host.name === answer.host) ? answer : { ...answer, host: null },
  );
  return {
    ...facts,
    hosts,
    answers,
    caKeys: facts.caKeys.filter((key) => key.host === null || hosts.some((host) => host.name === key.host)),
  };
}
