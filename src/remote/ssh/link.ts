// What a transport has to offer. Sessions, sudo, deadlines and tunnels are built on this, once for both transports.

import type { Duplex, Readable, Writable } from 'node:stream';

/** A host that has shown its key is alive, and may take this long over DNS or PAM. */
export const LOGIN_MS = 20_000;
export const KEEPALIVE_MS = 2000;
/** A host that leaves this many keepalives in a row unanswered counts as lost. */
export const MISSED_KEEPALIVES = 3;

/** An SSH connection on which the login has succeeded. */
export interface Link {
  /** Starts a program in a new session. The command is one simple command, in words that any login shell reads. */
  exec(command: string): Promise<Channel>;
  /** A TCP connection that the host opens. Rejects with NotOpened, or with any other error if the link is lost. */
  dial(address: string, port: number, giveUp: AbortSignal): Promise<Duplex>;
  /** Resolves once the connection has ended, for whatever reason. */
  readonly ended: Promise<void>;
  close(): void;
}

/** A program that runs on the host. */
export interface Channel {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves when the channel has closed: with the exit code, or with nothing if none arrived. */
  exit: Promise<number | undefined>;
  /** Hangs up. The program is not killed. */
  close(): void;
}

/** sshd did not open a TCP connection. */
export class NotOpened extends Error {
  constructor(
    /** Whether sshd tried, so that the message says something about the port. */
    readonly tried: boolean,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
