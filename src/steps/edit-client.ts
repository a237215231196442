import type { Cluster } from '../model/cluster/cluster.js';
import { type Client, type Facts, hostFacts, present } from '../model/facts/facts.js';
import { simulateOwed } from '../model/simulate/owed.js';
import { turnsToTls } from '../model/tls/plain.js';
import { listed, unique } from '../model/words.js';
import { plainValue } from '../platforms/config/edit.js';
import { clientPlatform } from '../platforms/index.js';
import type { ClientChange } from '../platforms/platform.js';
import type { Edit, StepKind } from './step.js';
import { parkedCopy, readForEdit } from './support/edit-text.js';

export interface ClientParams {
  host: string;
  client: string;
}

interface EditClient extends ClientParams {
  change: ClientChange;
}

export function clientOf(facts: Facts, { host, client }: ClientParams): Client {
  return present(
    hostFacts(facts, host).clients.find((each) => each.name === client),
    `${client} on ${host}`,
  );
}

function preview(params: EditClient, { facts }: Cluster): Edit {
  const client = clientOf(facts, params);
  Object.values(params.change).flat().forEach(plainValue);
  return {
    path: client.file,
    before: client.excerpt,
    after: clientPlatform(client).edit(client.excerpt, client, params.change),
  };
}

/** A process that speaks plain HTTP has loaded no CA. The note of its owed restart says so, for whichever run makes that. */
function unreadBy(client: Client, change: ClientChange): string[] {
  return turnsToTls(client, change.endpoints) ? unique([change.caFile ?? client.caFile]) : [];
}

/** Changes a client's endpoints, or the files that it reads, in place. */
export const editClient: StepKind<EditClient> = {
  kind: 'edit-client',
  sign: '~',
  edits: (params, before) => [preview(params, before)],

  describe(params, { facts }) {
    const { endpoints: had, file } = clientOf(facts, params);
    const { endpoints = had, ...paths } = params.change;
    const [added, dropped] = [
      endpoints.filter((url) => !had.includes(url)),
      had.filter((url) => !endpoints.includes(url)),
    ];
    const parts = [
      ['add', added],
      ['drop', dropped],
      ['use', Object.values(paths)],
    ] as const;
    const what = parts.flatMap(([verb, items]) => (items.length > 0 ? [`${verb} ${listed(items)}`] : []));
    return `${what.join(', ') || `list ${listed(endpoints)}`} in ${file}`;
  },

  simulate(params, facts, before) {
    const machine = hostFacts(facts, params.host);
    const client = clientOf(facts, params);
    simulateOwed(machine, params.client, [], unreadBy(client, params.change));
    const tls = turnsToTls(client, params.change.endpoints) && { newTls: undefined };
    const { object } = client.handle;
    const views = facts.hosts.flatMap((each) => each.clients).filter((each) => object && each.handle.object === object);
    for (const each of [client, ...views])
      Object.assign(each, params.change, tls, { excerpt: preview(params, before).after });
  },

  async run(params, { before, fleet, journal }) {
    const client = clientOf(before.facts, params);
    const platform = clientPlatform(client);
    const shell = await fleet.shell(params.host);
    const edit = (text: string): string => platform.edit(text, client, params.change);
    if (platform.rewrite) return platform.rewrite(shell, edit);
    const path = platform.parks ? await parkedCopy(shell, client.file) : client.file;
    const { text, encode } = await readForEdit(shell, path);
    const data = encode(edit(text));
    if (client.active) await journal.owe(params.host, client.name, [], unreadBy(client, params.change));
    await journal.write(params.host, client.name, [{ path, data }]);
  },
};
