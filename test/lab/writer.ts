import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from './cluster.js';
import { LAB_SOURCE, SYSTEM_PATH } from './machine.js';
import { waitFor } from './process.js';

export interface WriterReport {
  acknowledged: number;
  /** Writes that no member took within seven seconds. */
  failed: number;
  /** Attempts that failed on one member, whether or not another then took the write. */
  retried: number;
  /** Acknowledged, but not there when etcdctl reads back. */
  lost: number;
  /** The longest time without an acknowledged write. */
  longestGapMs: number;
  lastError?: string;
}

export interface Writer {
  /** The keys that were acknowledged so far, oldest first. */
  acknowledged(): Promise<string[]>;
  /** Needs quorum, to read back. */
  stop(): Promise<WriterReport>;
}

interface Endpoint {
  url: string;
  /** In PEM. */
  tls?: { ca: string; cert: string; key: string };
}

type Tally = Omit<WriterReport, 'acknowledged' | 'lost'> & { acknowledged: number[] };

const FOLLOW_MS = 400;
let writers = 0;

function endpoints(cluster: Cluster): object[] {
  return cluster.running().flatMap(({ url, tls }) => {
    try {
      const files = Object.entries(tls ?? {}).map(([name, path]) => [name, readFileSync(path, 'utf8')]);
      // With auto-tls there is no CA to verify by.
      return [
        { url, tls: tls ? Object.fromEntries(files) : { rejectUnauthorized: false }, password: cluster.password },
      ];
    } catch {
      return []; // It has just exited.
    }
  });
}

/** With `fixed`, it is a client whose config names these endpoints, and it follows no change of the members. */
export async function startWriter(cluster: Cluster, intervalMs: number, fixed?: Endpoint[]): Promise<Writer> {
  const prefix = `/lab/writer-${++writers}/`;
  const command = cluster.lab.asOperator(process.execPath, [
    join(LAB_SOURCE, 'programs/writer.mjs'),
    prefix,
    String(intervalMs),
  ]);
  const child = spawn('/bin/sh', command, {
    env: { PATH: SYSTEM_PATH },
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  const messages: unknown[] = [];
  child.on('message', (message) => messages.push(message));
  // A send fails only when the lab is destroyed under the writer.
  const send = (message: object | string) => child.send(message, () => {});

  const follow = () => send(fixed ?? endpoints(cluster));
  follow();
  const following = setInterval(follow, FOLLOW_MS);
  child.on('exit', () => clearInterval(following));
  await waitFor("the writer's first write", () => messages[0], { intervalMs: 10, timeoutMs: 30_000 });

  const ask = async (message: 'report' | 'stop') => {
    messages.length = 0;
    send(message);
    return (await waitFor("the writer's report", () => messages[0], { intervalMs: 10 })) as Tally;
  };

  return {
    acknowledged: async () => (await ask('report')).acknowledged.map((number) => prefix + number),

    async stop() {
      const tally = await ask('stop');
      const listing = await waitFor('the keys to be read back', async () => ({
        keys: await cluster.etcdctl(['get', prefix, '--prefix', '--keys-only']),
      }));
      const stored = new Set(listing.keys.split('\n'));
      const lost = tally.acknowledged.filter((number) => !stored.has(prefix + number)).length;
      return { ...tally, acknowledged: tally.acknowledged.length, lost };
    },
  };
}
