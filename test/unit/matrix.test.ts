import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { SETUPS } from '../matrix/setups.js';
import { expectDone, Refused } from '../matrix/subject.js';
import { lineOf, published } from '../matrix/table.js';

describe('the matrix', () => {
  const page = readFileSync('docs/matrix.md', 'utf8');

  it('has at least 15 layouts, and every version from 3.2 to 3.7', () => {
    const versions = Object.values(SETUPS).map(({ version }) => version);
    expect(versions).to.have.length.of.at.least(15);
    expect(versions).to.include.members(['3.2', '3.3', '3.4', '3.5', '3.5-late', '3.6', '3.7']);
  });

  it('counts as refused only exit 3 with the declared reason', () => {
    const declared = /no certificates/;
    const judge = (code, stdout, refusal) => () => expectDone(['apply'], { code, stdout, stderr: '' }, refusal);
    expect(judge(0, '', declared)).to.not.throw();
    expect(judge(3, 'They use no certificates', declared)).to.throw(Refused);
    expect(judge(3, 'They use no certificates', undefined)).to.throw('no reason that the layout declares');
    expect(judge(3, 'NO QUORUM', declared)).to.throw('no reason that the layout declares');
    expect(judge(1, 'They use no certificates', declared)).to.throw('exited 1');
  });

  it('has a page that lists every layout and declared refusal', () => {
    expect(published(page, SETUPS, []), 'run npm run matrix -- --publish').to.equal(page);
  });

  it('publishes the cells that ran, and keeps the others', () => {
    const setups = { one: { source: "A's $& guide" }, two: { source: 'B' } };
    const row = (result, job = 'replace') => ({ version: '3.6.1', outcomes: [{ job, result, seconds: 2 }] });
    const first = published(page, setups, [lineOf('one', row('FAILED'))]);
    const second = published(first, setups, [lineOf('one', row('pass', 'grow')), lineOf('two', row('pass'))]).replace(
      / +/g,
      ' ',
    );
    expect(second).to.include(
      '| `one` | 3.6.1 | pass | FAILED | – | – | – | – | – | – |\n| `two` | 3.6.1 | – | pass |',
    );
    expect(second).to.include('Cells: 2 passed, 0 refused, 1 failed, 11 not run.');
    expect(second).to.include("| `one` | A's $& guide |");
    expect(() => published('# No tables', setups, [])).to.throw('<!-- results -->');
  });
});
