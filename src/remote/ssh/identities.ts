import { createPrivateKey } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import ssh2, { type AnyAuthMethod, type ParsedKey } from 'ssh2';
import { promptSecret } from '../prompt.js';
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
export function publicPart(text: string, publicText: string): Buffer {
  const encoded = [publicText.split(' ')[1], text.includes('-----') ? text.split('-----')[2] : text.split(' ')[1]];
  return Buffer.concat(encoded.map((part) => Buffer.from(part ?? '', 'base64')));
}
