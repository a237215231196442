import { isPending } from '../model/cluster/data.js';
import type { HostFacts } from '../model/facts/facts.js';
import { hostFacts } from '../model/facts/facts.js';
import type { Intent, Stamp } from '../model/facts/intent.js';
import { intentName, intentPath, isIntent, isOfOneEtcd, MAKE_STATE_DIR, STATE_DIR } from '../model/facts/intent.js';
import { listed, unique } from '../model/words.js';
import { must } from '../remote/commands.js';
import { writeFiles } from '../remote/files.js';
import { operator } from '../remote/operator.js';
import { sh } from '../remote/quote.js';
import type { Live, StepKind } from './step.js';
import { askVoters } from './support/members.js';

export interface IntentParams {
  host: string | null;
  hosts: string[];
  intent: Intent;
}

export function describeIntent({ host, hosts, intent }: IntentParams): string {
  const of = 'host' in intent && intent.host !== host ? ` of ${intent.host}` : '';
  return `the intent "${intent.kind}"${of}${host ? '' : ` on ${listed(hosts)}`}`;
}

/** Writes an intent, stamped with its cluster, its operator and the time. */
export const writeIntent: StepKind<IntentParams> = {
  kind: 'write-intent',
  sign: '+',
  needsSnapshot: ({ intent }) => intent.kind === 'ca-change',
  describe: (params) => `record ${describeIntent(params)}`,

  simulate({ hosts, intent }, facts, before) {
    for (const machine of hosts.map((host) => hostFacts(facts, host))) {
      const stamp: Stamp = { clusterId: before.id ?? null, ...placeOn(machine, intent), time: facts.now };
      machine.intents = [...withoutIntent(machine, intent), { ...intent, ...stamp }];
    }
  },

  async run({ hosts, intent }, live) {
    const { before, fleet } = live;
    const common: Stamp = { clusterId: await clusterIdOf(live), operator: operator(), time: new Date().toISOString() };
    const write = async (host: string): Promise<void> => {
      const machine = hostFacts(before.facts, host);
      const stamped = { ...intent, ...common, ...placeOn(machine, intent) };
      const data = `${JSON.stringify({ formatVersion: 1, ...stamped })}\n`;
      const shell = await fleet.shell(host);
      await must(shell, `make ${STATE_DIR}`, MAKE_STATE_DIR);
      await writeFiles(shell, [{ path: intentPath(stamped), data }], { backup: false });
      const superseded = filesOfIntent(machine, intent).filter((path) => path !== intentPath(stamped));
      if (superseded.length > 0) await must(shell, 'clear an intent', sh`rm -f ${superseded}`);
    };
    await Promise.all(hosts.map(write));
  },
};

function placeOn({ etcd, namedUnit }: HostFacts, intent: Intent): Stamp {
  return { service: etcd?.service, ...(namedUnit && isOfOneEtcd(intent) && { namedUnit }) };
}

/** Where a host may have this intent. The first release kept the intents of every unit in one directory. */
export function filesOfIntent(machine: HostFacts, intent: Intent): string[] {
  const found = machine.intents.filter(isIntent).filter((each) => intentName(each) === intentName(intent));
  return unique([{ ...intent, ...placeOn(machine, intent) }, ...found].map(intentPath));
}

/** A host's notes, less the one in this intent's file. */
export function withoutIntent(machine: HostFacts, intent: Intent): HostFacts['intents'] {
  return machine.intents.filter((each) => !isIntent(each) || intentName(each) !== intentName(intent));
}

/** A cluster that this run has made has no ID in the plan, so its members are asked. */
async function clusterIdOf({ before, fleet }: Live): Promise<string | null> {
  if (before.id === undefined || !isPending(before.id)) return before.id ?? null;
  const [voter] = await askVoters(fleet, before);
  return voter ? (await voter.etcd.status()).clusterId : null;
}
