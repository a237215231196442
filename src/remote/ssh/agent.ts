import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const AGENT_MS = 2000;

/** The types of the keys in an SSH agent. An agent that does not answer holds none. */
export async function agentKeyTypes(socket: string | undefined): Promise<string[]> {
  if (!socket) return [];
  const env = { ...process.env, SSH_AUTH_SOCK: socket };
  const listed = await promisify(execFile)('ssh-add', ['-L'], { env, timeout: AGENT_MS }).catch(() => undefined);
  return listed?.stdout.match(/^\S+/gm) ?? [];
}
