import { execFile } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import ssh2, { type AnyAuthMethod, type ParsedKey } from 'ssh2';
import { ConnectError } from '../errors.js';
import { promptSecret } from '../prompt.js';
import { sh } from '../quote.js';
import type { Connection } from '../shell.js';
import type { SshConfig } from './config.js';

export interface Identity {
  file: string;
  /** The contents of the key file, and of the .pub beside it. */
  text: string;
  publicText: string;
  key: ParsedKey | 'missing' | 'encrypted' | 'unusable';
}

/** One answer for each key file, however many hosts need it; and one question at a time. */
const unlocked = new Map<string, Promise<ParsedKey | undefined>>();
let asking: Promise<unknown> = Promise.resolve();

export function readIdentities(config: SshConfig): Promise<Identity[]> {
  const read = (file: string): Promise<string> => readFile(file, 'utf8').catch(() => '');
  return Promise.all(
    config.identityFiles.map(async (file): Promise<Identity> => {
      const text = await read(file);
      if (!text) return { file, text, publicText: '', key: 'missing' };
      const key = (await unlocked.get(file)) ?? parse(text);
      const encrypted = key instanceof Error && (/passphrase/i.test(key.message) || text.includes('ENCRYPTED'));
      const publicText = await read(`${file}.pub`);
      return { file, text, publicText, key: key instanceof Error ? (encrypted ? 'encrypted' : 'unusable') : key };
    }),
  );
}

function parse(text: string, passphrase?: string): ParsedKey | Error {
  if (!/BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)) return ssh2.utils.parseKey(text, passphrase) ?? new Error('No key');
  // ssh2 does not read PKCS#8, in which some clouds hand out keys.
  try {
    const key = createPrivateKey({ key: text, passphrase: passphrase ?? '' });
    return ssh2.utils.parseKey(key.export({ format: 'pem', type: key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs1' }));
  } catch (error) {
    return error as Error;
  }
}

/** Asks for the passphrase of an encrypted key. Resolves with whether that gave a key to try. */
export async function unlock(identity: Identity): Promise<boolean> {
  if (identity.key !== 'encrypted' || !process.stdin.isTTY) return false;
  if (!unlocked.has(identity.file)) {
    const answer = asking.then(async () => {
      for (let tries = 0; tries < 3; tries++) {
        const passphrase = await promptSecret(`Passphrase for ${identity.file}: `).catch(() => '');
        if (!passphrase) break;
        const key = parse(identity.text, passphrase);
        if (!(key instanceof Error)) return key;
      }
      return undefined;
    });
    unlocked.set(identity.file, answer);
    asking = answer;
  }
  identity.key = (await unlocked.get(identity.file)) ?? 'encrypted';
  return identity.key !== 'encrypted';
}

/** What the inventory names comes first, because sshd hangs up after a few wrong keys. */
export function loginMethods(connection: Connection, config: SshConfig, identities: Identity[]): AnyAuthMethod[] {
  const { user: username } = config;
  const { password } = connection;
  const keys = identities.flatMap(({ key }): AnyAuthMethod[] =>
    typeof key !== 'string' && key.isPrivateKey() ? [{ type: 'publickey', username, key }] : [],
  );
  const named = connection.privateKeyFile && typeof identities[0]?.key !== 'string' ? keys.splice(0, 1) : [];
  const passwords: AnyAuthMethod[] = password
    ? [
        { type: 'password', username, password },
        {
          type: 'keyboard-interactive',
          username,
          prompt: (_name, _text, _language, prompts, finish) =>
            finish(prompts.map(({ prompt }) => (/password/i.test(prompt) ? password : ''))),
        },
      ]
    : [];
  const agent: AnyAuthMethod[] = config.agent ? [{ type: 'agent', username, agent: agentOf(config, identities) }] : [];
  return [...named, ...passwords, ...keys, ...agent];
}

/** The agent, with the configured keys first or alone. One that is not running has no keys. */
function agentOf(config: SshConfig, identities: Identity[]): ssh2.OpenSSHAgent {
  const agent = new ssh2.OpenSSHAgent(config.agent ?? '');
  const list = agent.getIdentities.bind(agent);
  const isConfigured = (key: ParsedKey): boolean =>
    identities.some(({ text, publicText }) => publicPart(text, publicText).includes(key.getPublicSSH()));
  agent.getIdentities = (reply): void =>
    list((_error, found = []) => {
      const keys = (found as ParsedKey[]).filter(({ type }) => !/-cert-|^sk-/.test(type));
      const others = config.identitiesOnly ? [] : keys.filter((key) => !isConfigured(key));
      reply(undefined, [...keys.filter(isConfigured), ...others]);
    });
  return agent;
}

/** Bytes that hold the public key: an OpenSSH key file has it in the clear, even when encrypted. */
function publicPart(text: string, publicText: string): Buffer {
  const encoded = [publicText.split(' ')[1], text.includes('-----') ? text.split('-----')[2] : text.split(' ')[1]];
  return Buffer.concat(encoded.map((part) => Buffer.from(part ?? '', 'base64')));
}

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
  const token = identities.find(({ text, publicText }) =>
    /sk-\S+@openssh\.com/.test(`${publicPart(text, publicText)}`),
  );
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
  const held = await promisify(execFile)('ssh-add', ['-L'], { env, timeout: 2000 }).catch(() => ({ stdout: '' }));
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
