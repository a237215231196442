// The errors of a connection that could not be made, in the same words for both transports.

import { ConnectError } from '../errors.js';
import { sh } from '../quote.js';
import type { SshConfig } from './config.js';

/** `proxySaid` is the error output of a ProxyJump or ProxyCommand. */
export function noConnection(config: SshConfig, reason: string, proxySaid = '', cause?: unknown): ConnectError {
  const where = `${config.name}: no SSH connection to ${config.hostname} port ${config.port}`;
  const compare = sh`Compare with: ssh ${config.args} true`;
  if (!config.proxy) {
    const fix = `Check that the host is up, and ansible_host and ansible_port. ${compare}`;
    return new ConnectError('network', `${where}: ${reason}`, fix, { cause });
  }
  const message = `${where} through the proxy: ${proxySaid.trim() || reason}`;
  const kind = kindOf(proxySaid);
  const check =
    kind === 'host-key'
      ? "The jump host's key is unknown or has changed, and ssh will show it to you."
      : 'Check the jump host or ProxyCommand.';
  return new ConnectError(kind, message, `${check} ${compare}`, { cause });
}

function kindOf(proxySaid: string): ConnectError['kind'] {
  if (/Host key verification failed/.test(proxySaid)) return 'host-key';
  if (/Permission denied \(/.test(proxySaid)) return 'login';
  return 'network';
}

export function loginRefusal(config: SshConfig, why: string, fix: string): ConnectError {
  return new ConnectError('login', `${config.name}: cannot log in as ${config.user}: ${why}`, fix);
}

export function missingKeyFile(config: SshConfig, file: string): ConnectError {
  return loginRefusal(
    config,
    `the key file ${file} cannot be read`,
    'Mend ansible_ssh_private_key_file or --private-key.',
  );
}

export function encryptedKey(config: SshConfig, file: string): ConnectError {
  return loginRefusal(config, `the key ${file} is encrypted`, sh`Give it to the agent: ssh-add ${file}`);
}

export function rejected(config: SshConfig, tried: string[]): ConnectError {
  return loginRefusal(
    config,
    tried.length > 0 ? `the host rejected ${tried.join(', ')}` : 'there is no key or password to offer',
    sh`Set ansible_user, and ansible_ssh_private_key_file or ansible_password. Compare with: ssh -v ${config.args} true`,
  );
}

/** The reasons not to trust a host's key. */
export class HostKeyRefusal {
  constructor(
    private readonly config: SshConfig,
    /** The key's type and fingerprint. */
    private readonly key: string,
  ) {}

  revoked(place: string): ConnectError {
    return this.because(`is revoked in ${place}`, 'Give the host a new key.');
  }

  changed(place: string, files: string[]): ConnectError {
    const forget = files.map((file) => sh`ssh-keygen -R ${this.config.knownAs} -f ${file}`).join(' && ');
    return this.because(
      `has changed: it is not the one in ${place}`,
      `If the host was reinstalled, and this is its new fingerprint, run: ${forget} && ${this.accept()}`,
    );
  }

  unknown(): ConnectError {
    return this.because('is not in known_hosts', `If this is the host's fingerprint, run: ${this.accept()}`);
  }

  because(why: string, fix: string, options?: ErrorOptions): ConnectError {
    const { name, knownAs } = this.config;
    return new ConnectError('host-key', `${name}: the SSH host key of ${knownAs} (${this.key}) ${why}`, fix, options);
  }

  /** A shared connection that is already open would skip the check, and record nothing. */
  private accept(): string {
    return sh`ssh -o StrictHostKeyChecking=accept-new -o ControlPath=none ${this.config.args} true`;
  }
}
