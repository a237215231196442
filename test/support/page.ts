import { expect } from 'chai';

/** Renders for a page of this width, whatever terminal the tests run in. */
export function withColumns<T>(columns: number, render: () => T): T {
  const before = process.env.COLUMNS;
  process.env.COLUMNS = String(columns);
  try {
    return render();
  } finally {
    if (before === undefined) delete process.env.COLUMNS;
    else process.env.COLUMNS = before;
  }
}

const DIFF_LINE = /^ +([-+]|@@)/;
const ONE_WORD = /^ *\S+( \\)?$/;

/** Only a line of a diff, or a single word such as a path, may pass column 80. */
export function expectToFit(text: string): void {
  const long = text.split('\n').filter((line) => line.length > 80 && !ONE_WORD.test(line) && !DIFF_LINE.test(line));
  expect(long.join('\n'), 'lines past 80 columns').to.equal('');
}
