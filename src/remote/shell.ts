import type { Duplex, Readable } from 'node:stream';

/** How to reach one host: Ansible's connection variables, resolved. This holds secrets. */
export interface Connection {
  /** The inventory name, for messages. */
  name: string;
  /** `ansible_host`, or else the inventory name. It may be an alias in the SSH config. */
  address: string;
  port?: number;
  user?: string;
  privateKeyFile?: string;
  /** `ansible_ssh_common_args` and `ansible_ssh_extra_args`, split into words. */
  sshArgs: string[];
  password?: string;
  /** Unset means: use sudo unless the user is root. */
  become?: boolean;
  becomePassword?: string;
}

export interface RunOptions {
  stdin?: Buffer | Readable;
  /** The script takes no `stdin` and leaves no process behind, so its shell can stay for the next command. */
  tidy?: boolean;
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
