import type { Access } from '../model/cluster/access.js';
import type { Connection } from '../model/connection.js';
import { QuorateError } from '../model/errors.js';
import { memo } from '../model/memo.js';
import { type ConnectOptions, connect } from './connect.js';
import { type Credentials, connectEtcd, type Etcd } from './etcd.js';
import { readFile } from './files.js';
import type { Shell } from './shell.js';

export interface FleetOptions extends ConnectOptions {
  auth?: { user: string; password: string };
  /** Runs on each new shell before anything else does, and gives the shell to use. */
  onConnect?: (shell: Shell) => Promise<Shell>;
  /** Runs when a host's shell is given up on purpose. */
  onDisconnect?: (host: string) => void;
}

/** The open connections of one run: a shell for each host, and etcd clients through them. */
export class Fleet {
  /** Set where etcd is reached through a controller's API, and not through SSH. */
  etcdThrough: ((access: Access) => Etcd) | undefined;
  private readonly shells = new Map<string, Promise<Shell>>();
  private readonly clients = new Map<string, Map<string, Promise<Etcd>>>();
  /** Certificates and keys, in memory only. */
  private readonly files = new Map<string, Map<string, Promise<string>>>();

  constructor(
    readonly connections: Map<string, Connection>,
    private readonly options: FleetOptions = {},
  ) {}

  /** A host that failed once is not tried again, so that it costs one timeout. */
  shell(host: string): Promise<Shell> {
    return memo(this.shells, host, async () => {
      const connection = this.connections.get(host);
      if (!connection) throw new QuorateError(`${host} is not in the inventory`, 'Plan again with this inventory.');
      const shell = await connect(connection, this.options);
      try {
        return (await this.options.onConnect?.(shell)) ?? shell;
      } catch (error) {
        // Nobody else has this shell, and an open one would keep a library user's program from ending.
        shell.close();
        throw error;
      }
    });
  }

  etcd(access: Access): Promise<Etcd> {
    if (this.etcdThrough) return Promise.resolve(this.etcdThrough(access));
    const clients = memo(this.clients, access.via, () => new Map<string, Promise<Etcd>>());
    return memo(clients, JSON.stringify(access), async () => {
      const { via, url, withoutLogin } = access;
      const open = withoutLogin && {
        metrics: {
          url: withoutLogin.metricsUrl,
          credentials: () => this.credentials({ ...access, url: withoutLogin.metricsUrl }),
        },
        peer: { url: withoutLogin.peer.url, credentials: () => this.credentials(withoutLogin.peer) },
      };
      return connectEtcd(await this.shell(via), url, await this.credentials(access), this.options.auth, open);
    });
  }

  async credentials(access: Access): Promise<Credentials | undefined> {
    const { via, url, caFiles, holder = via, certFile, keyFile, verifyAs, selfSignedFile } = access;
    if (!url.startsWith('https')) return undefined;
    const [cert, key, ...cas] = await Promise.all([
      ...[certFile, keyFile].map((path) => (path ? this.pem(holder, path) : undefined)),
      ...caFiles.map((path) => this.pem(via, path)),
    ]);
    return { ca: cas.join('\n'), cert: cert || undefined, key: key || undefined, verifyAs, selfSignedFile };
  }

  /** The text of a certificate or key file, read once. It is empty if the file is missing. */
  pem(host: string, path: string): Promise<string> {
    return memo(this.filesOf(host), path, async () => String((await readFile(await this.shell(host), path)) ?? ''));
  }

  /** Notes what a certificate or key file holds now. */
  remember(host: string, path: string, text: string): void {
    this.filesOf(host).set(path, Promise.resolve(text));
  }

  /** Closes the etcd clients that go through a host. An open connection would hide a certificate that has since broken. */
  hangUp(host: string): void {
    for (const client of this.clients.get(host)?.values() ?? []) client.then((etcd) => etcd.close()).catch(() => {});
    this.clients.delete(host);
  }

  /** Like `hangUp`, and the host's certificates and keys are read again too. */
  forget(host: string): void {
    this.hangUp(host);
    this.files.delete(host);
  }

  /** Closes all that leads to a host which is expected to go away. The next call for its shell logs in anew. */
  disconnect(host: string): void {
    this.options.onDisconnect?.(host);
    this.forget(host);
    this.shells
      .get(host)
      ?.then((open) => open.close())
      .catch(() => {});
    this.shells.delete(host);
  }

  close(): void {
    for (const [host, shell] of this.shells) {
      this.forget(host);
      shell.then((open) => open.close()).catch(() => {});
    }
  }

  private filesOf(host: string): Map<string, Promise<string>> {
    return memo(this.files, host, () => new Map<string, Promise<string>>());
  }
}
