import { createPrivateKey } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import ssh2, { type AnyAuthMethod, type ParsedKey } from 'ssh2';
import type { Connection } from '../../../model/connection.js';
import { memo } from '../../../model/memo.js';
import { promptInTurn } from '../../prompt.js';
import type { SshConfig } from '../config.js';

export interface Identity {
  file: string;
  /** The contents of the key file, and of the .pub beside it, if they can be read. */
  text?: string;
  publicText?: string;
  key: ParsedKey | 'missing' | 'encrypted' | 'unusable';
}

const PASSPHRASE_TRIES = 3;

/** The passphrase of a key file is asked for once, however many hosts need the key. */
const unlocked = new Map<string, Promise<ParsedKey | undefined>>();

export function readIdentities(config: SshConfig): Promise<Identity[]> {
  const read = (file: string): Promise<string | undefined> => readFile(file, 'utf8').catch(() => undefined);
  return Promise.all(
    config.identityFiles.map(async (file): Promise<Identity> => {
      const text = await read(file);
      if (!text) return { file, key: 'missing' };
      const key = (await unlocked.get(file)) ?? parse(text);
      const publicText = await read(`${file}.pub`);
      if (!(key instanceof Error)) return { file, text, publicText, key };
      const encrypted = /passphrase/i.test(key.message) || text.includes('ENCRYPTED');
      return { file, text, publicText, key: encrypted ? 'encrypted' : 'unusable' };
    }),
  );
}

function parse(text: string, passphrase?: string): ParsedKey | Error {
  if (!/BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text)) return ssh2.utils.parseKey(text, passphrase) ?? new Error('No key');
  // ssh2 does not read PKCS#8, in which some clouds hand out keys.
  try {
    // Given no passphrase at all, OpenSSL may ask for one on the terminal.
    const key = createPrivateKey({ key: text, passphrase: passphrase ?? '' });
    return ssh2.utils.parseKey(key.export({ format: 'pem', type: key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs1' }));
  } catch (error) {
    return error as Error;
  }
}

/** Asks for the passphrase of an encrypted key. Resolves with whether that gave a key to try. */
export async function unlock(identity: Identity): Promise<boolean> {
  const { text } = identity;
  if (identity.key !== 'encrypted' || text === undefined || !process.stdin.isTTY) return false;
  identity.key = (await memo(unlocked, identity.file, () => askFor(identity.file, text))) ?? 'encrypted';
  return identity.key !== 'encrypted';
}

async function askFor(file: string, text: string): Promise<ParsedKey | undefined> {
  for (let tries = 0; tries < PASSPHRASE_TRIES; tries++) {
    const passphrase = await promptInTurn(`Passphrase for ${file}: `).catch(() => undefined);
    if (!passphrase) break;
    const key = parse(text, passphrase);
    if (!(key instanceof Error)) return key;
  }
  return undefined;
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
  const agent: AnyAuthMethod[] = config.agent
    ? [{ type: 'agent', username, agent: agentOf(config.agent, config, identities) }]
    : [];
  return [...named, ...passwords, ...keys, ...agent];
}

/**
 * An agent that offers the configured keys first, or only those under IdentitiesOnly.
 * An agent that is not running offers no keys, where ssh2 would give up the whole login.
 */
function agentOf(socket: string, config: SshConfig, identities: Identity[]): ssh2.OpenSSHAgent {
  const agent = new ssh2.OpenSSHAgent(socket);
  const list = agent.getIdentities.bind(agent);
  const isConfigured = (key: ParsedKey): boolean =>
    identities.some((identity) => publicPart(identity).includes(key.getPublicSSH()));
  agent.getIdentities = (reply): void =>
    list((_error, found = []) => {
      const keys = (found as ParsedKey[]).filter(({ type }) => !/-cert-|^sk-/.test(type));
      const others = config.identitiesOnly ? [] : keys.filter((key) => !isConfigured(key));
      reply(undefined, [...keys.filter(isConfigured), ...others]);
    });
  return agent;
}

/** Bytes that hold the public key: an OpenSSH key file has it in the clear, even when encrypted. */
export function publicPart({ text, publicText }: Identity): Buffer {
  const encoded = [publicText?.split(' ')[1], text?.includes('-----') ? text.split('-----')[2] : text?.split(' ')[1]];
  return Buffer.concat(encoded.filter((part) => part !== undefined).map((part) => Buffer.from(part, 'base64')));
}
