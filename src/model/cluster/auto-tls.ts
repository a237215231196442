import type { Settings } from '../facts/facts.js';
import { dataDirOf } from '../facts/settings.js';

/** Where etcd keeps the certificate that it makes for a port. It makes none for a port that is given one. */
export function selfSignedFileOf(settings: Settings, port: 'client' | 'peer'): string | undefined {
  const prefix = port === 'peer' ? 'peer-' : '';
  const automatic = /^(1|t|true|yes|on)$/i.test(settings[`${prefix}auto-tls`] ?? 'false');
  return automatic && !settings[`${prefix}cert-file`] ? `${dataDirOf(settings)}/fixtures/${port}/cert.pem` : undefined;
}
