import { isIP } from 'node:net';
import { type CallOptions, ChannelCredentials, Client, type Deadline, Metadata, status } from '@grpc/grpc-js';
import type { IAuthenticateResponse, ICallable, ISnapshotResponse } from 'etcd3/lib/rpc.js';
import { messageOf } from '../../model/errors.js';
import { seconds, within } from '../deadline.js';
import { type Credentials, identityCheck, parseEndpoint, secureContext } from '../endpoint.js';
import { EtcdError, LoginError } from '../errors.js';
import type { Shell } from '../shell.js';
import { etcdFailure } from './failure.js';
import { type Codec, codecOf, type Service } from './protocol.js';
import { openTunnel, type Tunnel } from './tunnel.js';

export interface Auth {
  user: string;
  password: string;
}

/** The deadline of a call that is given none. */
export const CALL_MS = 3000;
/** gRPC's default window would let a snapshot move only 64 KB in each round trip. */
const WINDOW_BYTES = 4 * 1024 * 1024;

/** A gRPC channel, and the number of calls that are under way on it. */
interface Channel {
  client: Client;
  calls: number;
}

/**
 * Carries the calls of etcd3's generated clients to one member, through an SSH tunnel.
 * A call that may have taken effect is never sent twice.
 */
export class Rpc implements ICallable<never> {
  readonly callOptionsFactory = undefined;
  private channel: Channel | undefined;
  private token: string | undefined;

  private constructor(
    private readonly host: string,
    private readonly url: string,
    private readonly tunnel: Tunnel,
    private readonly security: ChannelCredentials,
    private readonly authority: string,
    private readonly auth: Auth | undefined,
  ) {}

  static async open(shell: Shell, url: string, credentials?: Credentials, auth?: Auth): Promise<Rpc> {
    const endpoint = parseEndpoint(url);
    const name = credentials?.verifyAs ?? endpoint.address;
    const selfSignedFile = endpoint.secure ? credentials?.selfSignedFile : undefined;
    let security = ChannelCredentials.createInsecure();
    try {
      if (endpoint.secure && !selfSignedFile)
        security = ChannelCredentials.createFromSecureContext(secureContext(credentials ?? {}), {
          checkServerIdentity: identityCheck(name),
        });
    } catch (error) {
      const unusable = new Error(`the client certificate or key is unusable: ${messageOf(error)}`, { cause: error });
      throw etcdFailure(shell.host, url, unusable);
    }
    // gRPC sends the authority as the TLS server name, which may not be an IP. `identityCheck` checks the real name.
    const authority = isIP(name) ? 'localhost' : name;
    return new Rpc(shell.host, url, await openTunnel(shell, endpoint, selfSignedFile), security, authority, auth);
  }

  /**
   * Logs in only once etcd has refused a call for lack of a login, and then repeats that call. A login needs quorum,
   * and what etcd gives without one must go on working.
   */
  async exec<Reply>(service: Service, method: string, request: unknown, options?: CallOptions): Promise<Reply> {
    const codec = codecOf<Reply>(service, method);
    const deadline = options?.deadline ?? Date.now() + CALL_MS;
    try {
      return await this.send(codec, request as object, deadline);
    } catch (error) {
      const wantsLogin = error instanceof EtcdError && error.kind === 'auth';
      if (!this.auth || !wantsLogin) throw error;
      await this.logIn(this.auth, deadline);
      return this.send(codec, request as object, deadline);
    }
  }

  /** etcd3 opens its streams through this. They are not used, because its snapshot stream drops the login token. */
  async withConnection(service: Service): Promise<never> {
    throw new Error(`etcd3's ${service} streams are not supported: see Rpc.snapshot`);
  }

  /** Only etcd3's streams call this. */
  markFailed(): void {}

  /** The chunks of a snapshot. Each has to arrive within `stallMs` of being asked for. */
  async *snapshot(stallMs: number): AsyncIterable<ISnapshotResponse> {
    const { path, encode, decode } = codecOf<ISnapshotResponse>('Maintenance', 'snapshot');
    const stalled = (): Error =>
      Object.assign(new Error(`stood still for ${seconds(stallMs)}`), { code: status.DEADLINE_EXCEEDED });
    // The stream may start again once, after a login, and only if it has not yet given a chunk.
    for (let mayLogIn = true; ; mayLogIn = false) {
      const channel = this.acquire();
      const call = channel.client.makeServerStreamRequest(path, encode, decode, {}, this.metadata());
      const replies = call.on('error', () => {})[Symbol.asyncIterator]();
      try {
        for (;;) {
          const next = await within(stallMs, replies.next(), stalled);
          if (next.done) return;
          mayLogIn = false;
          yield next.value;
        }
      } catch (error) {
        const failure = this.failed(channel, error);
        if (!this.auth || !mayLogIn || failure.kind !== 'auth') throw failure;
        await this.logIn(this.auth, Date.now() + stallMs);
      } finally {
        call.cancel();
        this.release(channel);
      }
    }
  }

  close(): void {
    this.channel?.client.close();
    this.channel = undefined;
    this.tunnel.close();
  }

  private async logIn({ user, password }: Auth, deadline: Deadline): Promise<void> {
    this.token = undefined;
    const codec = codecOf<IAuthenticateResponse>('Auth', 'authenticate');
    // With this, a member that has no leader says so at once, and does not wait for one until the deadline.
    const metadata = new Metadata();
    metadata.set('hasleader', 'true');
    try {
      this.token = (await this.send(codec, { name: user, password }, deadline, metadata)).token;
    } catch (cause) {
      if (!(cause instanceof EtcdError)) throw cause;
      throw new LoginError(cause.kind, `${cause.message} (at the login of ${user})`, cause.fix, { cause });
    }
  }

  private async send<Reply>(
    { path, encode, decode }: Codec<Reply>,
    request: object,
    deadline: Deadline,
    metadata = this.metadata(),
  ): Promise<Reply> {
    const channel = this.acquire();
    try {
      return await new Promise((resolve, reject) => {
        channel.client.makeUnaryRequest(path, encode, decode, request, metadata, { deadline }, (error, reply) =>
          reply ? resolve(reply) : reject(error),
        );
      });
    } catch (error) {
      throw this.failed(channel, error);
    } finally {
      this.release(channel);
    }
  }

  private metadata(): Metadata {
    const metadata = new Metadata();
    if (this.token) metadata.set('token', this.token);
    return metadata;
  }

  /**
   * A channel that has failed is replaced, since gRPC would back off before it dialled again. Its token goes too:
   * a member that has been restored would wait for the raft index in it, which it may never reach.
   */
  private failed(channel: Channel, error: unknown): EtcdError {
    const failure = etcdFailure(this.host, this.url, error, this.tunnel.failure);
    if (this.channel === channel && failure.kind !== 'refused' && failure.kind !== 'auth') {
      this.channel = undefined;
      this.token = undefined;
    }
    return failure;
  }

  private acquire(): Channel {
    if (!this.channel) {
      const client = new Client(`unix:${this.tunnel.path}`, this.security, {
        'grpc.default_authority': this.authority,
        'grpc.use_local_subchannel_pool': 1,
        'grpc.enable_retries': 0,
        'grpc.enable_channelz': 0,
        'grpc-node.flow_control_window': WINDOW_BYTES,
      });
      this.channel = { client, calls: 0 };
    }
    this.channel.calls++;
    return this.channel;
  }

  private release(channel: Channel): void {
    if (--channel.calls === 0 && channel !== this.channel) channel.client.close();
  }
}
