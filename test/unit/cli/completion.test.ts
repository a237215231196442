import { expect } from 'chai';
import { cli, file, run } from './support.js';

describe('completion in bash', () => {
  let script: string;
  before(async () => {
    script = file((await cli('completion', 'bash')).stdout);
  });

  const cases: [string[], string[]][] = [
    [['pla'], ['plan', 'playbooks']],
    [
      ['apply', 'scale'],
      ['scaledown', 'scaleup'],
    ],
    [
      ['plan', '-i', 'hosts', '--d'],
      ['--diff', '--detailed-exitcode'],
    ],
    [
      ['plan', '--format', ''],
      ['text', 'json', 'markdown'],
    ],
    [['plan', '--format', '=', 'j'], ['json']],
    [
      ['apply', '--allow', 'd'],
      ['downtime', 'data-loss'],
    ],
    [['completion', 'z'], ['zsh']],
    // With nothing offered, bash completes a file name.
    [['apply', '-i', ''], []],
  ];
  for (const [typed, offered] of cases) {
    it(`after "quorate ${typed.join(' ')}"`, async () => {
      const press = `. "$0"; COMP_WORDS=(quorate "$@") COMP_CWORD=$#; _quorate; echo "\${COMPREPLY[@]}"`;
      expect(await run('bash', ['-c', press, script, ...typed])).to.deep.equal({
        code: 0,
        stdout: `${offered.join(' ')}\n`,
        stderr: '',
      });
    });
  }
});
