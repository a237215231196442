import { managedRows } from '../model/cluster/cluster.js';
import { allowanceOf } from '../model/cluster/openings.js';
import { QuorateError } from '../model/errors.js';
import { hostFacts, present } from '../model/facts/facts.js';
import type { Firewall, Opening } from '../model/facts/firewall.js';
import { hostPort, parseUrl } from '../model/facts/urls.js';
import { listed, unique } from '../model/words.js';
import { firewallPlatform } from '../platforms/firewalls/index.js';
import { must } from '../remote/commands.js';
import { reach } from '../remote/reach.js';
import type { Live, StepKind } from './step.js';

interface OpenPorts {
  host: string;
  from: string;
  firewall: Firewall['kind'];
  openings: Opening[];
  /** Where the members must be able to reach the host afterwards. */
  peerUrls: string[];
}

/** Each rule takes a start of a Python program or two. */
const OPEN_MS = 120_000;

/** Opens a joiner's firewall for the ports that its model has open. */
export const openPorts: StepKind<OpenPorts> = {
  kind: 'open-ports',
  sign: '+',

  describe({ firewall, openings, from }) {
    const groups = unique(openings.map(({ source }) => source ?? 'anyone')).map((source) => {
      const ports = openings.filter((each) => (each.source ?? 'anyone') === source).map(({ port }) => port);
      return `${listed(
        unique(ports)
          .sort((a, b) => a - b)
          .map(String),
      )} to ${source}`;
    });
    return `open port ${groups.join('; ')} in ${firewall}, as on ${from}`;
  },

  simulate({ host, openings, peerUrls }, facts) {
    const machine = hostFacts(facts, host);
    const firewall = present(machine.firewall, `firewall of ${host}`);
    machine.firewall = { ...firewall, allows: [...firewall.allows, ...openings.map(allowanceOf)] };
    for (const target of peerUrls.map(parseUrl).map(hostPort))
      for (const { reach: met } of facts.hosts) if (met[target] === 'blocked') met[target] = 'refused';
  },

  async run({ host, firewall, openings, peerUrls }, live) {
    const { undo } = live.journal;
    const platform = firewallPlatform(firewall);
    undo.open(host);
    undo.add(host, platform.close(openings));
    await must(await live.fleet.shell(host), `open ports in ${firewall}`, platform.open(openings), {
      timeoutMs: OPEN_MS,
    });
    // The plan took this firewall to be all that stood in the way.
    const cutOff = await cutOffFrom(live, host, peerUrls);
    if (cutOff.length === 0) return;
    throw new QuorateError(
      `${listed(cutOff)} still cannot reach ${host} at ${listed(peerUrls)}\nThe member list was not changed for it. ${await undo.run()}`,
      `Open the peer port between the members and ${host}: a rule that denies it, or another firewall, is in the way. Then run again.`,
    );
  },
};

async function cutOffFrom({ before, fleet }: Live, host: string, peerUrls: string[]): Promise<string[]> {
  const members = managedRows(before).filter((row) => row.up && row.name !== host);
  const tries = members.map(async ({ name }) => {
    const shell = await fleet.shell(name);
    const met = await Promise.all(peerUrls.map((url) => reach(shell, parseUrl(url))));
    return met.every((each) => each === 'blocked') ? [name] : [];
  });
  return (await Promise.all(tries)).flat();
}
