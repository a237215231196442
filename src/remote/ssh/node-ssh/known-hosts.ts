import { createHash, createHmac } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import { messageOf } from '../../../model/errors.js';
import { unique } from '../../../model/words.js';
import type { ConnectError } from '../../errors.js';
import type { SshConfig } from '../config.js';
import { HostKeyRefusal } from '../refusals.js';

export interface KnownKey {
  file: string;
  line: number;
  /** `@revoked` or `@cert-authority`. */
  marker: string | undefined;
  type: string;
  key: Buffer;
  /** The entry names the host without the port that is being connected to. */
  withoutPort?: boolean;
}

/** How a hashed host name begins. */
const HASHED = '|1|';
/** A key begins with the name of its type, and that with its length in this many bytes. */
const LENGTH_BYTES = 4;

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
  'ssh-rsa',
];

export async function knownKeys(config: SshConfig): Promise<KnownKey[]> {
  const files = [...config.userKnownHosts, ...config.globalKnownHosts];
  const named = async (host: string): Promise<KnownKey[]> =>
    (await Promise.all(files.map((file) => keysIn(file, host)))).flat();
  const keys = await named(config.knownAs);
  const bare = /^\[(.*)\]:\d+$/.exec(config.knownAs)?.[1];
  if (!bare || keys.some(({ marker }) => !marker)) return keys;
  // As in OpenSSH, an entry without a port serves for a port that has no entry of its own.
  return [...keys, ...(await named(bare)).map((key) => ({ ...key, withoutPort: true }))];
}

/** As in OpenSSH, a file that cannot be read holds no keys. */
async function keysIn(file: string, host: string): Promise<KnownKey[]> {
  const content = await readFile(file, 'utf8').catch(() => undefined);
  if (content === undefined) return [];
  return content.split('\n').flatMap((text, at) => {
    const fields = text.trim().split(/\s+/);
    const marker = fields[0]?.startsWith('@') ? fields.shift() : undefined;
    const [hosts, type, key] = fields;
    if (!hosts || !type || !key || hosts.startsWith('#') || !namesHost(hosts, host)) return [];
    return [{ file, line: at + 1, marker, type, key: Buffer.from(key, 'base64') }];
  });
}

/** Whether the first field of a known_hosts line, a hash or a list of patterns, stands for the host. */
function namesHost(hosts: string, host: string): boolean {
  if (hosts.startsWith(HASHED)) {
    const [salt, hash] = hosts.slice(HASHED.length).split('|');
    if (salt === undefined) return false;
    return createHmac('sha1', Buffer.from(salt, 'base64')).update(host).digest('base64') === hash;
  }
  const matching = hosts.split(',').filter((pattern) => {
    const glob = pattern.toLowerCase().replace(/^!/, '');
    if (!/[*?]/.test(glob)) return glob === host;
    const source = glob.replace(/[^\w*?]/g, '\\$&').replaceAll('?', '.');
    return new RegExp(`^${source.replace(/\*+/g, '.*')}$`).test(host);
  });
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** Known types come first: a host has several keys, and shows the first that is asked for. */
export function hostKeyAlgorithms(known: KnownKey[]): ServerHostKeyAlgorithm[] {
  const isKnown = (algorithm: string): boolean =>
    known.some(({ marker, type }) => !marker && type === algorithm.replace(/^rsa-sha2-.*/, 'ssh-rsa'));
  return [...ALGORITHMS.filter(isKnown), ...ALGORITHMS.filter((algorithm) => !isKnown(algorithm))];
}

/** Why the key cannot be trusted, if it cannot. Records a new key where StrictHostKeyChecking asks for that. */
export function checkHostKey(config: SshConfig, known: KnownKey[], key: Buffer): ConnectError | undefined {
  const type = key.subarray(LENGTH_BYTES, LENGTH_BYTES + key.readUInt32BE()).toString();
  const shown = `${type} SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
  const refusal = new HostKeyRefusal(config, shown);

  const revoked = known.find((entry) => entry.marker === '@revoked' && entry.key.equals(key));
  if (revoked) return refusal.revoked(`${revoked.file}:${revoked.line}`);
  const plain = known.filter(({ marker }) => !marker);
  if (plain.some((entry) => entry.key.equals(key))) return undefined;

  const unchecked = ['false', 'no', 'off'].includes(config.strictHostKeys);
  // The key of port 22 may be another sshd's, so it vouches for a key but does not speak against one.
  const others = plain.filter((entry) => !entry.withoutPort);
  if (others[0]) {
    if (unchecked) return undefined;
    return refusal.changed(`${others[0].file}:${others[0].line}`, unique(others.map(({ file }) => file)));
  }
  if (known.some(({ marker }) => marker === '@cert-authority') && !unchecked) {
    return refusal.because(
      'is known only through a @cert-authority line, and node-ssh cannot check host certificates',
      'Unset quorate_ssh_transport, or set it to openssh.',
    );
  }
  if (!unchecked && config.strictHostKeys !== 'accept-new') return refusal.unknown();
  const [file] = config.userKnownHosts;
  try {
    if (file) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    if (file) appendFileSync(file, `\n${config.knownAs} ${type} ${key.toString('base64')}\n`);
  } catch (error) {
    if (!unchecked)
      return refusal.because(`cannot be recorded: ${messageOf(error)}`, `Make ${file} writable.`, { cause: error });
  }
  return undefined;
}
