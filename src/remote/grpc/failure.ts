import { status } from '@grpc/grpc-js';
import { GIVE_CREDENTIALS } from '../../model/checks/login.js';
import { messageOf, QuorateError } from '../../model/errors.js';
import { tlsReason } from '../endpoint.js';
import { EtcdError } from '../errors.js';

/** The codes that gRPC gives when a connection fails. Any other code is etcd's own answer. */
const CONNECTION_FAILURES = [status.UNAVAILABLE, status.CANCELLED, status.INTERNAL];
const AUTH =
  /etcdserver: (permission denied|user name|invalid auth token|authentication failed|revision of auth store)|auth: /;
const TLS = /certificate|SSL|TLS|x509|PEM|key values mismatch|DECODER/i;

/** Turns what gRPC or the tunnel reported into an error that names the cause. */
export function etcdFailure(host: string, url: string, error: unknown, tunnelFailure?: unknown): EtcdError {
  if (error instanceof EtcdError) return error;
  const { code, details = messageOf(error) } = error as { code?: number; details?: string };
  const failure = (kind: EtcdError['kind'], why: string, fix: string): EtcdError =>
    new EtcdError(kind, `${host}: etcd at ${url}: ${why}`, fix, { cause: error });
  const look = `Run quorate status, and read etcd's log on ${host}.`;

  if (AUTH.test(details)) {
    return failure('auth', details, `etcd has authentication on. ${GIVE_CREDENTIALS}`);
  }
  if (/etcdserver: request timed out|context deadline exceeded/.test(details)) return failure('timeout', details, look);
  if (/etcdserver: /.test(details)) return failure('refused', details, look);
  if (code === status.DEADLINE_EXCEEDED) {
    return failure('timeout', 'no answer in time (deadline exceeded)', `It may be starting, or lack quorum. ${look}`);
  }
  if (typeof code === 'number' && !CONNECTION_FAILURES.includes(code)) return failure('refused', details, look);
  if (tunnelFailure instanceof EtcdError) return tunnelFailure;
  if (tunnelFailure instanceof QuorateError)
    return new EtcdError('unreachable', tunnelFailure.message, tunnelFailure.fix, { cause: tunnelFailure });
  const cause = details.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note:.*$/gs, '');
  if (TLS.test(cause) && !/socket disconnected before/.test(cause)) {
    const fix = `Check the dates, names and CA of the certificates on ${host}: quorate status shows them.`;
    return failure('tls', `TLS failed: ${tlsReason(cause)}`, fix);
  }
  return failure('unreachable', cause, look);
}
