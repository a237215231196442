import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Duplex, PassThrough, Transform } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hostPort } from '../../../model/facts/urls.js';
import { type Channel, type Link, NotOpened } from '../link.js';
import type { Master } from './master.js';

/** ssh exits with this when it has no exit code to pass on, as after a lost connection. */
const SSH_FAILED = 255;
const OWN_255 = 'quorate-exit-255\n';
/**
 * This shell stays while the program runs, and says so if 255 is the program's own code. It also turns a death by signal,
 * for which ssh gives 255 too, into a code.
 */
const TELL_EXIT = `sh -c '"$@"; c=$?; [ $c = ${SSH_FAILED} ] && echo ${OWN_255.trim()} >&2; exit $c' sh`;

/** Each session and each tunnel is an `ssh` process that shares the master's connection. */
export class OpenSshLink implements Link {
  readonly ended: Promise<void>;
  private readonly clients = new Set<ChildProcessWithoutNullStreams>();

  constructor(private readonly master: Master) {
    this.ended = master.ended;
  }

  async exec(command: string): Promise<Channel> {
    const client = this.start(['-T'], `exec ${TELL_EXIT} ${command}`);
    let own255 = false;
    const stderr = new Transform({
      transform(chunk: Buffer, _encoding, next): void {
        const at = chunk.indexOf(OWN_255);
        own255 ||= at >= 0;
        next(null, at < 0 ? chunk : chunk.subarray(0, at));
      },
    });
    return {
      stdin: client.stdin,
      stdout: client.stdout,
      stderr: client.stderr.pipe(stderr),
      exit: closing(client).then((code) => (code === SSH_FAILED && !own255 ? undefined : code)),
      close: (): void => void client.kill(),
    };
  }

  async dial(address: string, port: number, giveUp: AbortSignal): Promise<Duplex> {
    // Only at this level does ssh say that the connection is open.
    const client = this.start(['-o', 'LogLevel=DEBUG1', '-W', `[${address}]:${port}`]);
    const tunnel = tunnelThrough(client);
    const hangUp = (): void => void client.kill();
    giveUp.addEventListener('abort', hangUp);
    let refused = false;
    for await (const line of createInterface({ input: client.stderr })) {
      refused ||= line.includes('Stdio forwarding request failed');
      if (!line.includes('master session id')) continue;
      setImmediate(() => client.stderr.resume());
      return tunnel.once('close', hangUp);
    }
    tunnel.destroy();
    if (!refused) throw new Error(`ssh ended before it had connected to ${hostPort({ host: address, port })}`);
    // The master logs the reason before it turns the client down, but that line may not have been read yet.
    await nextTurn();
    const reason = this.master.whyNotOpened(address, port);
    const failure = reason?.match(/^connect failed: (.*)/)?.[1];
    throw new NotOpened(failure !== undefined, failure ?? reason ?? 'ssh gave no reason');
  }

  close(): void {
    this.master.close();
    for (const client of this.clients) client.kill();
  }

  private start(options: string[], ...command: string[]): ChildProcessWithoutNullStreams {
    // When the master is gone or turns it down, ssh tries a connection of its own. This ProxyCommand makes that fail.
    const shared = ['-F', '/dev/null', '-S', this.master.controlPath, '-o', 'ProxyCommand=false'];
    // It is detached because Ctrl-C goes to the whole process group, and the step that is under way has to finish.
    const client = spawn('ssh', [...shared, ...options, 'host', ...command], { detached: true });
    client.stdin.on('error', () => {});
    this.clients.add(client);
    void closing(client).then(() => this.clients.delete(client));
    return client;
  }
}

/** Node destroys a child's input when it exits. That must not take along what has arrived, and is yet to be read. */
function tunnelThrough(client: ChildProcessWithoutNullStreams): Duplex {
  const [readable, writable] = [client.stdout.pipe(new PassThrough()), new PassThrough()];
  writable.pipe(client.stdin).once('close', () => writable.resume());
  const tunnel = Duplex.from({ readable, writable }).on('error', () => {});
  return tunnel.once('end', () => setImmediate(() => tunnel.destroy()));
}

function closing(client: ChildProcessWithoutNullStreams): Promise<number | undefined> {
  return new Promise((resolve) => {
    client.once('error', () => resolve(undefined));
    client.once('close', (code) => setImmediate(() => resolve(code ?? undefined)));
  });
}
