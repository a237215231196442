import type { Connection } from '../../../model/connection.js';
import type { ConnectError } from '../../errors.js';
import { agentKeyTypes } from '../agent.js';
import type { SshConfig } from '../config.js';
import { encryptedKey, loginRefusal, missingKeyFile, rejected } from '../refusals.js';
import type { Identity } from './identities.js';

/** The likeliest reason for a rejected login. */
export async function loginFailure(
  connection: Connection,
  config: SshConfig,
  identities: Identity[],
): Promise<ConnectError> {
  if (connection.privateKeyFile && identities[0]?.key === 'missing') return missingKeyFile(config, identities[0].file);
  const encrypted = identities.find(({ key }) => key === 'encrypted');
  if (encrypted) return encryptedKey(config, encrypted.file);
  const unusable = identities.find(({ key }) => key === 'unusable');
  if (unusable) {
    const fix = 'Name an ed25519, ECDSA or RSA private key with --private-key.';
    return loginRefusal(config, `${unusable.file} is not a private key in a format that quorate reads`, fix);
  }
  return rejected(config, [
    ...identities.filter(({ key }) => typeof key !== 'string').map(({ file }) => file),
    ...((await agentKeyTypes(config.agent)).length > 0 ? ["the agent's keys"] : []),
    ...(connection.password ? ['the password'] : []),
  ]);
}
