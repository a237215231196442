import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { within } from './deadline.js';

/** Far more than a certificate with its chain takes. */
const MOST_OUTPUT = 1024 * 1024;

/**
 * The command runs in a process group of its own, beside a shell that ends that group when descriptor 3 closes. So
 * nothing of a signer that hangs is left behind, even if quorate is killed.
 */
const LEASHED = '{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & exec sh -c "$0" 3<&-';

export interface SignerAnswer {
  /** The exit code or the signal, or why it was ended. */
  ending: number | string;
  stdout: string;
  stderr: string;
}

export const TIMED_OUT = 'timed out';

/** Runs etcd_sign_command on this machine, with the request on its standard input. */
export async function runSigner(
  command: string,
  request: string,
  env: Record<string, string>,
  timeoutMs: number,
): Promise<SignerAnswer> {
  const signer = spawn('sh', ['-c', LEASHED, command], {
    detached: true,
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const said = { stdout: '', stderr: '' };
  const read = async (name: keyof typeof said, stream: Readable): Promise<void> => {
    for await (const chunk of stream.setEncoding('utf8')) {
      said[name] += chunk;
      if (said[name].length > MOST_OUTPUT) throw new Error('too much output');
    }
  };
  signer.stdin.on('error', () => {}).end(request);
  const finished = Promise.all([once(signer, 'exit'), read('stdout', signer.stdout), read('stderr', signer.stderr)]);
  const ending = await within(timeoutMs, finished, () => new Error(TIMED_OUT)).then(
    ([[code, signal]]) => code ?? signal,
    (error: Error) => error.message,
  );
  for (const stream of signer.stdio) stream?.destroy();
  return { ending, ...said };
}
