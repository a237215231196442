import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Connection } from '../../model/connection.js';
import { ConnectError } from '../errors.js';
import { sh } from '../quote.js';
import type { SshConfig } from './config.js';
import { type Identity, publicPart } from './identities.js';

const AGENT_MS = 2000;

/** The likeliest reason for a rejected login. */
export async function loginFailure(
  connection: Connection,
  config: SshConfig,
  identities: Identity[],
): Promise<ConnectError> {
  const failure = (why: string, fix: string): ConnectError =>
    new ConnectError('login', `${config.name}: cannot log in as ${config.user}: ${why}`, fix);
  const plainKey = 'Authorize a plain ed25519, ECDSA or RSA key on the host, and name it with --private-key.';
  if (connection.privateKeyFile && identities[0]?.key === 'missing') {
    return failure(
      `the key file ${identities[0].file} cannot be read`,
      'Mend ansible_ssh_private_key_file or --private-key.',
    );
  }
  const token = identities.find((identity) => /sk-\S+@openssh\.com/.test(`${publicPart(identity)}`));
  if (token) return failure(`${token.file} is a security key (sk-), which quorate cannot use`, plainKey);
  const certificate = [...config.certificateFiles, ...identities.map(({ file }) => `${file}-cert.pub`)].find(
    existsSync,
  );
  if (certificate) return failure(`${certificate} is an SSH certificate, which quorate cannot use`, plainKey);
  const encrypted = identities.find(({ key }) => key === 'encrypted');
  if (encrypted)
    return failure(`the key ${encrypted.file} is encrypted`, sh`Give it to the agent: ssh-add ${encrypted.file}`);
  const unusable = identities.find(({ key }) => key === 'unusable');
  if (unusable) return failure(`${unusable.file} is not a private key in a format that quorate reads`, plainKey);

  const env = { ...process.env, SSH_AUTH_SOCK: config.agent };
  const held = await promisify(execFile)('ssh-add', ['-L'], { env, timeout: AGENT_MS }).catch(() => ({ stdout: '' }));
  if (/^\S+-cert-/m.test(held.stdout))
    return failure('the agent holds an SSH certificate, which quorate cannot use', plainKey);
  if (/^sk-/m.test(held.stdout))
    return failure('the agent holds a security key (sk-), which quorate cannot use', plainKey);
  const tried = [
    ...identities.filter(({ key }) => typeof key !== 'string').map(({ file }) => file),
    ...(held.stdout ? ["the agent's keys"] : []),
    ...(connection.password ? ['the password'] : []),
  ];
  return failure(
    tried.length > 0 ? `the host rejected ${tried.join(', ')}` : 'there is no key or password to offer',
    sh`Set ansible_user, and ansible_ssh_private_key_file or ansible_password. Compare with: ssh -v ${config.args} true`,
  );
}
