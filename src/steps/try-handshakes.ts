import { QuorateError } from '../model/errors.js';
import type { Client } from '../model/facts/facts.js';
import { listed, unique } from '../model/words.js';
import { handshake } from '../remote/handshake.js';
import type { StepKind } from './step.js';

/** One end of a connection: a host, and its files. */
export interface Dialler extends Pick<Client, 'caFile' | 'certFile' | 'keyFile'> {
  from: string;
}

interface TryHandshakes {
  host: string;
  diallers: Dialler[];
  urls: string[];
}

/** A refusal comes at once. A member that is only slow must not stop the run. */
const HANDSHAKE_MS = 15_000;

/** Connects as a peer or a client would, from its host and with its files, before anything comes to depend on that. */
export const tryHandshakes: StepKind<TryHandshakes> = {
  kind: 'try-handshakes',
  sign: '~',
  readOnly: true,
  describe: ({ diallers, urls }) => `try TLS from ${listed(diallers.map(({ from }) => from))} to ${listed(urls)}`,
  simulate() {},

  async run({ diallers, urls }, { fleet }) {
    const attempt = async ({ from, caFile, ...pair }: Dialler, url: string): Promise<string[]> => {
      const credentials = await fleet.credentials({ via: from, url, caFiles: unique([caFile]), ...pair });
      const result = credentials && (await handshake(await fleet.shell(from), url, credentials, HANDSHAKE_MS));
      return !result || result.ok ? [] : [`${from} cannot connect to ${url} with ${pair.certFile}: ${result.reason}`];
    };
    const failures = await Promise.all(diallers.flatMap((dialler) => urls.map((url) => attempt(dialler, url))));
    if (failures.flat().length === 0) return;
    throw new QuorateError(
      failures.flat().join('\n'),
      "Check that the port is open, and compare the hosts' clocks. If a certificate lacks a name or an address, add it to that member's etcd_cert_alt_names or etcd_cert_alt_ips. Then run again.",
    );
  },
};
