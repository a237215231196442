import { QuorateError } from '../model/errors.js';

class ErrorOfKind<Kind> extends QuorateError {
  constructor(
    readonly kind: Kind,
    message: string,
    fix: string,
    options?: ErrorOptions,
  ) {
    super(message, fix, options);
  }
}

/** No root shell could be had on a host. */
export class ConnectError extends ErrorOfKind<'network' | 'host-key' | 'login' | 'sudo'> {}

/**
 * A host could not open a TCP connection. `refused`, `timeout` and `unreachable` are what the host saw.
 * `prohibited` (by its sshd) and `disconnected` (from its sshd) say nothing about the port.
 */
export class ForwardError extends ErrorOfKind<'refused' | 'timeout' | 'unreachable' | 'prohibited' | 'disconnected'> {}

/** `refused` is etcd's own answer. After `timeout` or `unreachable`, a change may still have taken effect. */
export class EtcdError extends ErrorOfKind<'unreachable' | 'tls' | 'timeout' | 'auth' | 'refused'> {}

/** etcd wanted a login for a call, and the login failed. The kind is `auth` only if etcd refused the password. */
export class LoginError extends EtcdError {}

/** Whether a call was not carried out for lack of rights, whether or not a login was then tried. */
export function lacksRights(error: unknown): error is EtcdError {
  return error instanceof LoginError || (error instanceof EtcdError && error.kind === 'auth');
}
