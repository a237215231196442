// ssh has no terminal of its own here. It runs libexec/askpass for each question, which passes the question on to this
// process. So a password never stands in a command line or an environment, and questions for several hosts do not mix.

import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Connection } from '../../../model/connection.js';
import { memo } from '../../../model/memo.js';
import { PACKAGE_ROOT } from '../../../model/package-root.js';
import { announce, promptInTurn } from '../../prompt.js';
import type { SshConfig } from '../config.js';

interface Question {
  text: string;
  /** The process ID of the ssh that asks. A jump host has an ssh of its own. */
  asker: number;
  /** `none` asks for nothing, and stays up while a security key waits for a touch. */
  kind?: string;
}

const FOR_A_KEY = /^Enter (passphrase|PIN)/;
const ABOUT_HOST_KEY = /\(yes\/no/;

/** A key's passphrase, or a token's PIN, is asked for once, however many hosts need the key. */
const remembered = new Map<string, Promise<string | undefined>>();

export interface Listener {
  /** Hears when a person is being waited for, and when no longer. */
  onWait(waiting: boolean): void;
  /** A host's question has no answer. ssh would send an empty one, which counts as a wrong password. */
  onUnanswered(question: string): void;
}

/** Answers at this socket. */
export async function answerQuestions(
  path: string,
  connection: Connection,
  config: SshConfig,
  { onWait, onUnanswered }: Listener,
): Promise<{ environment: NodeJS.ProcessEnv; close(): void }> {
  const answered = new Map<string, Promise<string | undefined>>();

  const answer = (text: string, asker: number): Promise<string | undefined> => {
    if (connection.password !== undefined && asksForPassword(text, config)) return Promise.resolve(connection.password);
    // quorate never asks about a host key, a jump host's included.
    if (ABOUT_HOST_KEY.test(text) || !process.stdin.isTTY) return Promise.resolve(undefined);
    const ask = (question: string): Promise<string | undefined> => promptInTurn(question).catch(() => undefined);
    if (!FOR_A_KEY.test(text)) return ask(`${config.name}: ${text}`);
    // The same question from the same ssh means that the answer was wrong.
    const asked = `${asker} ${text}`;
    if (answered.has(asked) && answered.get(asked) === remembered.get(text)) remembered.delete(text);
    const secret = memo(remembered, text, () => ask(text));
    answered.set(asked, secret);
    return secret;
  };

  const serve = async (socket: Socket): Promise<void> => {
    socket.on('error', () => {}).once('close', () => onWait(false));
    const [line] = await once(createInterface({ input: socket }), 'line');
    const question = JSON.parse(line) as Question;
    // A host writes some of these questions, and must not be able to steer the terminal.
    const text = question.text.replace(/\p{Cc}/gu, ' ');
    onWait(true);
    if (question.kind === 'none') return void socket.once('close', announce(`${config.name}: ${text}\n`));
    const given = await answer(text, question.asker);
    if (given === undefined && !FOR_A_KEY.test(text) && !ABOUT_HOST_KEY.test(text)) onUnanswered(text);
    else socket.end(JSON.stringify({ answer: given }));
  };

  const server = createServer((socket) => void serve(socket).catch(() => socket.destroy()));
  await once(server.listen(path), 'listening');
  return {
    environment: {
      SSH_ASKPASS: join(PACKAGE_ROOT, 'libexec', 'askpass'),
      SSH_ASKPASS_REQUIRE: 'force',
      // Before 8.4, ssh runs the program only if this is set.
      DISPLAY: process.env.DISPLAY ?? 'none',
      QUORATE_NODE: process.execPath,
      QUORATE_ASK: path,
    },
    close: (): void => void server.close(),
  };
}

/** The host's password must not go to a jump host, whose ssh asks in the same way. Each question names whose it is. */
function asksForPassword(text: string, { user, hostname, hostKeyAlias = hostname, proxy }: SshConfig): boolean {
  const login = `${user}@${hostKeyAlias}`;
  const isOwn = text.startsWith(`${login}'s `) || text.startsWith(`(${login}) `) || !proxy;
  return isOwn && /password/i.test(text) && !FOR_A_KEY.test(text);
}
