import type { Cluster } from '../model/cluster/cluster.js';
import { hostFacts } from '../model/facts/facts.js';
import { isRunning, simulateOwed } from '../model/simulate/owed.js';
import { certsIn } from '../model/tls/daemons.js';
import { caName } from '../model/tls/trust.js';
import { listed } from '../model/words.js';
import { describeCertificate } from '../pki/inspect.js';
import type { StepKind } from './step.js';
import { caPem } from './support/authority.js';
import { refuseLinksToShared } from './support/links.js';

export interface WriteTrust {
  host: string;
  /** Every service on the host that reads one of the files. */
  services: string[];
  files: string[];
  add: string[];
  drop: string[];
}

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\r?\n?/g;

function names(cas: string[], cluster: Cluster): string {
  return listed(cas.map((ca) => caName(cluster, ca)));
}

/** Adds CAs to trusted CA files, or drops them. A process reads these only at its start. */
export const writeTrust: StepKind<WriteTrust> = {
  kind: 'write-trust',
  sign: '~',
  changesOnly: ({ host }) => host,

  describe: ({ files, add, drop }, before) =>
    add.length > 0
      ? `add ${names(add, before)} to ${listed(files)}`
      : `drop ${names(drop, before)} from ${listed(files)}`,

  simulate({ host, services, files, add, drop }, facts) {
    const machine = hostFacts(facts, host);
    for (const service of services) simulateOwed(machine, service, files);
    for (const path of files) {
      const kept = certsIn(machine, path).filter((ca) => !drop.includes(ca));
      machine.pki[path] = {
        owner: 'root:root',
        mode: '644',
        ...machine.pki[path],
        certs: [...add.filter((ca) => !kept.includes(ca)), ...kept],
      };
    }
  },

  async run({ host, services, files, add, drop }, live) {
    const machine = hostFacts(live.before.facts, host);
    await refuseLinksToShared(live, host, files);
    const bundles = files.map(async (path) => {
      const kept = (await live.fleet.pem(host, path)).replace(PEM, (pem) =>
        drop.includes(describeCertificate(pem).fingerprint) ? '' : pem,
      );
      const missing = add.filter((ca) => !certsIn(machine, path).includes(ca));
      return { path, data: missing.map((ca) => caPem(live, ca)).join('') + kept };
    });
    const written = await Promise.all(bundles);
    for (const service of services.filter((each) => isRunning(machine, each)))
      await live.journal.owe(host, service, files);
    await live.journal.write(host, services[0] ?? '', written);
  },
};
