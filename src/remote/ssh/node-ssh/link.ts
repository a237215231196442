import { constants } from 'node:os';
import type { Duplex } from 'node:stream';
import type { NodeSSH } from 'node-ssh';
import type { Client, ClientChannel } from 'ssh2';
import { messageOf } from '../../../model/errors.js';
import { type Channel, type Link, NotOpened } from '../link.js';

/** Reasons for a failed channel, from RFC 4254. */
const PROHIBITED = 1;
const CONNECT_FAILED = 2;
/** A shell reports a command that a signal ended as this plus the signal's number. */
const SIGNAL_EXIT_BASE = 128;

export class NodeSshLink implements Link {
  readonly ended: Promise<void>;

  constructor(
    private readonly ssh: NodeSSH,
    /** The ssh2 client inside `ssh`. Commands use its raw channels, because node-ssh's own would corrupt binary data. */
    private readonly client: Client,
    private readonly socket: Duplex,
  ) {
    this.ended = new Promise((resolve) => {
      for (const event of ['error', 'end', 'close'] as const) client.on(event as 'close', () => resolve());
    });
  }

  exec(command: string): Promise<Channel> {
    return new Promise((resolve, reject) => {
      this.client.exec(`exec ${command}`, (error, opened) => (error ? reject(error) : resolve(channelOf(opened))));
    });
  }

  async dial(address: string, port: number): Promise<Duplex> {
    try {
      const channel: Duplex = await this.ssh.forwardOut('127.0.0.1', 0, address, port);
      // ssh2 frees a channel only once it has been read to its end.
      const destroy = channel.destroy.bind(channel);
      channel.destroy = (): Duplex => destroy().unpipe().resume();
      return channel.on('error', () => {});
    } catch (error) {
      const { reason } = error as { reason?: number };
      if (reason !== PROHIBITED && reason !== CONNECT_FAILED) throw error;
      throw new NotOpened(reason === CONNECT_FAILED, messageOf(error).replace(/^.*open failure: /, ''), {
        cause: error,
      });
    }
  }

  close(): void {
    this.ssh.dispose();
    // A host that has gone silent would never close its end.
    this.socket.destroy();
  }
}

function channelOf(channel: ClientChannel): Channel {
  let code: number | undefined;
  channel.on('error', () => {});
  channel.on('exit', (status: number | null, signal?: string) => {
    code = status ?? SIGNAL_EXIT_BASE + (constants.signals[signal as NodeJS.Signals] ?? 0);
  });
  return {
    stdin: channel,
    stdout: channel,
    stderr: channel.stderr,
    exit: new Promise((resolve) => channel.once('close', () => setImmediate(() => resolve(code)))),
    close: (): void => channel.close(),
  };
}
