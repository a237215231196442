import type { Desired } from '../model/desired.js';
import { QuorateError } from '../model/errors.js';
import { blankHost, type Facts } from '../model/facts.js';
import { listed } from '../model/words.js';
import { having, listOf, OBJECT, readStored, TEXT } from './validate.js';

const STRINGS = listOf(TEXT);
const MEMBER = having({ id: TEXT, name: TEXT, peerUrls: STRINGS, clientUrls: STRINGS, learner: { type: 'boolean' } });
const ETCD = having({
  platform: TEXT,
  service: TEXT,
  settings: OBJECT,
  needs: STRINGS,
  files: listOf(having({ path: TEXT, text: TEXT })),
});
const CLIENT = having({ platform: TEXT, name: TEXT, file: TEXT, excerpt: TEXT, endpoints: STRINGS, shared: STRINGS });
const HOST = { ...having({ name: TEXT }), allOf: [{ properties: { etcd: ETCD, clients: listOf(CLIENT) } }] };
const ANSWER = {
  ...having({ clusterId: TEXT, memberId: TEXT, version: TEXT, alarms: listOf(OBJECT) }),
  allOf: [{ properties: { members: listOf(MEMBER) } }],
};
const SCHEMA = having({
  formatVersion: { const: 1 },
  now: TEXT,
  hosts: listOf(HOST),
  answers: listOf(ANSWER),
  certificates: {
    ...OBJECT,
    additionalProperties: having({ notAfter: TEXT, signedBy: STRINGS, dnsNames: STRINGS, ips: STRINGS }),
  },
  caKeys: listOf(having({ ca: TEXT, path: TEXT })),
});

/** What `quorate facts` printed, for the hosts of this inventory. */
export async function readFacts(path: string, desired: Desired): Promise<Facts> {
  const fix = 'Gather them again: quorate facts -i INVENTORY > FILE';
  const facts = await readStored<Facts>(path, 'facts', SCHEMA, fix);
  const byName = new Map(facts.hosts.map((host) => [host.name, host]));
  const missing = desired.hosts.filter((host) => !byName.has(host.name)).map((host) => host.name);
  if (missing.length > 0) throw new QuorateError(`${path} has no facts of ${listed(missing)}`, fix);
  // Fields that a later release added are absent from older files.
  const hosts = desired.hosts.map(({ name }) => ({ ...blankHost(name), ...byName.get(name) }));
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
