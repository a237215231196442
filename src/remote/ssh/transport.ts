// Which transport reaches a host: node-ssh, unless the host needs something that only OpenSSH can do.

import { existsSync } from 'node:fs';
import type { Connection } from '../../model/connection.js';
import { ConnectError } from '../errors.js';
import { agentKeyTypes } from './agent.js';
import type { SshConfig } from './config.js';
import type { Link } from './link.js';
import { publicPart, readIdentities } from './node-ssh/identities.js';
import { knownKeys } from './node-ssh/known-hosts.js';
import { logIn, NoCommonAlgorithm } from './node-ssh/login.js';
import { OpenSshLink } from './openssh/link.js';
import { borrowMaster, startMaster } from './openssh/master.js';

/** Logs in. Rejects with a ConnectError. */
export async function openLink(connection: Connection, config: SshConfig, timeoutMs: number): Promise<Link> {
  const { transport = 'auto' } = connection;
  if (transport === 'openssh') return withOpenSsh(connection, config, timeoutMs);
  if (transport === 'node-ssh') {
    if (config.onlyOpenSsh.includes('RevokedHostKeys')) {
      const message = `${config.name}: the SSH config sets RevokedHostKeys, which node-ssh cannot check`;
      throw new ConnectError('host-key', message, 'Unset quorate_ssh_transport, or set it to openssh.');
    }
    return logIn(connection, config, timeoutMs);
  }
  if (await needsOpenSsh(config)) return withOpenSsh(connection, config, timeoutMs);
  try {
    return await logIn(connection, config, timeoutMs);
  } catch (error) {
    if (error instanceof NoCommonAlgorithm) return withOpenSsh(connection, config, timeoutMs);
    if (!isLoginRefusal(error)) throw error;
    // ssh has further ways in, such as Kerberos or a second factor. A password that the host has refused is not sent
    // again, but one is still needed where it is a jump host that wanted more.
    const password = error.message.includes('through the proxy') ? connection.password : undefined;
    return withOpenSsh({ ...connection, password }, config, timeoutMs).catch((second) => {
      throw /second factor/.test(second.message) ? second : error;
    });
  }
}

/** Whether the settings, or the keys that they name, call for something that node-ssh lacks. */
export async function needsOpenSsh(config: SshConfig): Promise<boolean> {
  if (config.onlyOpenSsh.length > 0) return true;
  if (config.identityFiles.some((file) => existsSync(`${file}-cert.pub`))) return true;
  const [identities, known, inAgent] = await Promise.all([
    readIdentities(config),
    knownKeys(config),
    agentKeyTypes(config.agent),
  ]);
  const special = /(sk-[\w-]+|-cert-v01)@openssh\.com/;
  return (
    known.some(({ marker }) => marker === '@cert-authority') ||
    identities.some((identity) => special.test(publicPart(identity).toString('latin1'))) ||
    inAgent.some((type) => special.test(type))
  );
}

async function withOpenSsh(connection: Connection, config: SshConfig, timeoutMs: number): Promise<Link> {
  try {
    return new OpenSshLink(await startMaster(connection, config, timeoutMs));
  } catch (error) {
    // The operator's own master comes last, as quorate cannot make it notice a silent host.
    const borrowed = isLoginRefusal(error) && (await borrowMaster(config));
    if (!borrowed) throw error;
    return new OpenSshLink(borrowed);
  }
}

function isLoginRefusal(error: unknown): error is ConnectError {
  return error instanceof ConnectError && error.kind === 'login';
}
