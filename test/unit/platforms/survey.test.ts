import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { Survey } from '../../../src/platforms/survey.js';
import { sh } from '../../../src/remote/quote.js';

const run = async (script) => {
  const { status: code, stdout, stderr } = spawnSync('sh', ['-c', script], { maxBuffer: 1e7 });
  return { code, stdout, stderr: String(stderr) };
};

describe('a survey of files', () => {
  it('reports regular files whole, with owner and mode, and passes over the rest', async function () {
    // Hosts have GNU stat.
    if (process.platform !== 'linux') this.skip();
    const dir = mkdtempSync(join(tmpdir(), 'quorate-survey-'));
    const odd = "a '$(b)' %n.crt";
    writeFileSync(join(dir, odd), 'no final newline', { mode: 0o600 });
    writeFileSync(join(dir, 'empty.crt'), '', { mode: 0o400 });
    writeFileSync(join(dir, 'huge.crt'), Buffer.alloc(2 ** 20 + 1));
    symlinkSync(odd, join(dir, 'link.crt'));
    symlinkSync('nowhere', join(dir, 'broken.crt'));
    mkdirSync(join(dir, 'folder.crt'));

    const survey = new Survey({ run });
    await survey.ask('say first; echo 1', sh`show ${dir}/*.key`, sh`show ${dir}/missing ${dir}/*.crt`);
    rmSync(dir, { recursive: true });

    expect(survey.allFiles().map(({ path, text, mode }) => [path.slice(dir.length + 1), text, mode])).to.deep.equal([
      [odd, 'no final newline', '600'],
      ['empty.crt', '', '400'],
      ['link.crt', 'no final newline', '600'],
    ]);
    expect(survey.file(join(dir, odd)).owner.split(':')[0]).to.equal(userInfo().username);
    expect(survey.text('first')).to.equal('1\n');
  });
});
