// `UPDATE=1 npx mocha test/unit/finding-codes.test.ts` writes docs/findings.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { FINDING_CODES } from '../../src/model/finding-codes.js';

const PAGE = join(import.meta.dirname, '../../docs/findings.md');

const INTRODUCTION = `# Finding codes

A finding is something that quorate has noticed, with what to do about it. In JSON, each has a \`code\` from this list.
Match on the code in scripts and alerts: a released code keeps its name and meaning, while messages may be reworded.

\`\`\`sh
quorate status -i hosts --json | jq -r '.findings[].code'
\`\`\`

One code can be a blocker in a plan that it stops, and a warning elsewhere. This page is generated from
\`src/model/finding-codes.ts\`.

`;

describe('finding codes', () => {
  const entries = Object.entries(FINDING_CODES);

  it('are sorted, in kebab case, and each explained by a sentence', () => {
    const codes = Object.keys(FINDING_CODES);
    expect(codes).to.deep.equal(codes.toSorted());
    for (const [code, meaning] of entries) {
      expect(code).to.match(/^[a-z0-9]+(-[a-z0-9]+)*$/);
      expect(meaning, code).to.match(/^.+\.$/);
    }
  });

  it('are all on their reference page', () => {
    const page = INTRODUCTION + entries.map(([code, meaning]) => `- \`${code}\`: ${meaning}\n`).join('');
    if (process.env.UPDATE === '1') writeFileSync(PAGE, page);
    expect(readFileSync(PAGE, 'utf8'), 'docs/findings.md is out of date: run with UPDATE=1').to.equal(page);
  });
});
