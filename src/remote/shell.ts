import type { Duplex, Readable } from 'node:stream';

export interface RunOptions {
  stdin?: Buffer | Readable;
  /** The script takes no `stdin` and leaves no process behind, so its shell can stay for the next command. */
  reuseShell?: boolean;
  /** Defaults to 30 s. */
  timeoutMs?: number;
}

export interface Result {
  code: number;
  stdout: Buffer;
  stderr: string;
}

/** A command that is still running. Closing `stdin` is how it is asked to end. */
export interface Running {
  stdin: NodeJS.WritableStream;
  stdout: Readable;
  /** Rejects with OutcomeUnknown if the connection drops. */
  done: Promise<Omit<Result, 'stdout'>>;
}

/** A root shell on one host. Scripts are POSIX sh, and never hold a secret: those go through `stdin`. */
export interface Shell {
  readonly host: string;
  /** The host's own end of the SSH connection. */
  readonly reachedAt: string | undefined;
  /** Resolves with any exit code. Rejects with OutcomeUnknown if the connection drops or the deadline passes. */
  run(script: string, options?: RunOptions): Promise<Result>;
  start(script: string): Promise<Running>;
  /** A TCP connection that the host opens. Where sshd forbids that, this machine opens it, unless `hostOnly`. */
  forward(address: string, port: number, hostOnly?: boolean): Promise<Duplex>;
  /** False once the connection is lost or closed. */
  readonly connected: boolean;
  close(): void;
}
