import { isIP } from 'node:net';
import { ChannelCredentials, Client, Metadata } from '@grpc/grpc-js';
import { messageOf } from '../../model/errors.js';
import { seconds, within } from '../deadline.js';
import { type Credentials, identityCheck, parseEndpoint, secureContext } from '../endpoint.js';
import type { EtcdError } from '../errors.js';
import type { Shell } from '../shell.js';
import { etcdFailure } from './failure.js';
import { type Method, type Replies, wire } from './protocol.js';
import { openTunnel, type Tunnel } from './tunnel.js';

export interface Auth {
  user: string;
  password: string;
}

interface Line {
  client: Client;
  calls: number;
}

/** gRPC calls to one member. A call that may have reached etcd's state machine is never sent twice. */
export class Rpc {
  private line: Line | undefined;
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
    let security = ChannelCredentials.createInsecure();
    try {
      if (endpoint.secure)
        security = ChannelCredentials.createFromSecureContext(secureContext(credentials ?? {}), {
          checkServerIdentity: identityCheck(name),
        });
    } catch (error) {
      throw etcdFailure(shell.host, url, new Error(`the client certificate or key is unusable: ${messageOf(error)}`));
    }
    return new Rpc(shell.host, url, await openTunnel(shell, endpoint), security, isIP(name) ? 'localhost' : name, auth);
  }

  async call<M extends Method>(method: M, request: object, timeoutMs: number): Promise<Replies[M]> {
    const deadline = Date.now() + timeoutMs;
    // Status and the member list need no login, and must go on working without the quorum that a login needs.
    try {
      return await this.send(method, request, deadline);
    } catch (error) {
      if (!this.auth || (error as EtcdError).kind !== 'auth') throw error;
      await this.logIn(deadline);
      return this.send(method, request, deadline);
    }
  }

  /** The replies to a streaming call, each within `stallMs` of being asked for. */
  async *stream<M extends Method>(method: M, stallMs: number): AsyncIterable<Replies[M]> {
    for (let mayLogIn = this.auth !== undefined; ; mayLogIn = false) {
      const line = this.acquire();
      const call = line.client.makeServerStreamRequest(...wire(method), {}, this.metadata());
      const replies = call.on('error', () => {})[Symbol.asyncIterator]();
      const late = (): Error => Object.assign(new Error(`stood still for ${seconds(stallMs)}`), { code: 4 });
      try {
        for (;;) {
          const next = await within(stallMs, replies.next(), late);
          if (next.done) return;
          mayLogIn = false;
          yield next.value;
        }
      } catch (error) {
        const failure = this.failed(line, error);
        if (!mayLogIn || failure.kind !== 'auth') throw failure;
        await this.logIn(Date.now() + stallMs);
      } finally {
        call.cancel();
        this.release(line);
      }
    }
  }

  close(): void {
    this.line?.client.close();
    this.line = undefined;
    this.tunnel.close();
  }

  private async logIn(deadline: number): Promise<void> {
    this.token = undefined;
    const request = { name: this.auth?.user, password: this.auth?.password };
    this.token = (await this.send('Auth.Authenticate', request, deadline)).token;
  }

  private async send<M extends Method>(method: M, request: object, deadline: number): Promise<Replies[M]> {
    const line = this.acquire();
    try {
      return await new Promise((resolve, reject) => {
        line.client.makeUnaryRequest(...wire(method), request, this.metadata(), { deadline }, (error, reply) =>
          reply ? resolve(reply) : reject(error),
        );
      });
    } catch (error) {
      throw this.failed(line, error);
    } finally {
      this.release(line);
    }
  }

  private metadata(): Metadata {
    const metadata = new Metadata();
    if (this.token) metadata.set('token', this.token);
    return metadata;
  }

  /** A channel that has failed is replaced, since gRPC would back off before it dialled again. */
  private failed(line: Line, error: unknown): EtcdError {
    const failure = etcdFailure(this.host, this.url, error, this.tunnel.failure);
    if (this.line === line && failure.kind !== 'refused' && failure.kind !== 'auth') this.line = undefined;
    return failure;
  }

  private acquire(): Line {
    if (!this.line) {
      const client = new Client(`unix:${this.tunnel.path}`, this.security, {
        'grpc.default_authority': this.authority,
        'grpc.use_local_subchannel_pool': 1,
        'grpc.enable_retries': 0,
        'grpc.enable_channelz': 0,
        // The default lets a snapshot move 64 KB a round trip.
        'grpc-node.flow_control_window': 4 * 1024 * 1024,
      });
      this.line = { client, calls: 0 };
    }
    this.line.calls++;
    return this.line;
  }

  private release(line: Line): void {
    if (--line.calls === 0 && line !== this.line) line.client.close();
  }
}
