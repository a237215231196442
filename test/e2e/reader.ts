import { chmodSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect } from 'chai';
import type { Lab } from '../lab/index.js';
import { PROJECT } from '../lab/machine.js';

/** The reader's working directory, within the lab's. */
export const DESK = 'desk';

/** Someone who types a block of the manual into a terminal, line by line, and answers y. Gives what they see. */
export async function type(lab: Lab, block: string, env = {}): Promise<string> {
  const main = resolve(PROJECT, process.env.QUORATE_BIN ?? 'dist/src/cli/main.js');
  const program = lab.file(`${DESK}/quorate`, `#!/bin/sh\nexec node ${main} "$@"\n`);
  chmodSync(program, 0o755);
  const own = {
    PATH: `${dirname(program)}:${lab.environment.PATH}`,
    ANSIBLE_SSH_ARGS: `-F ${lab.ssh.config}`,
    TERM: 'dumb',
  };
  let seen = '';
  for (const line of block.trim().split('\n')) {
    const typist = `rm -f screen done; { until [ -e done ] || grep -qsF '[y/N]' screen; do sleep 0.05; done
      [ -e done ] || printf 'y\\r'; until [ -e done ]; do sleep 0.05; done; } | { script -qefc "$0" screen; code=$?; touch done; exit $code; }`;
    const { code, stdout } = await lab.exec('sh', ['-c', typist, line], {
      cwd: dirname(program),
      env: { ...own, ...env },
    });
    expect(code, `${line}\n${stdout}`).to.equal(Number(/# exits (\d)/.exec(line)?.[1] ?? 0));
    seen += stdout;
  }
  return seen;
}
