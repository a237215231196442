import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect } from 'chai';
import fc from 'fast-check';
import { historyText } from '../../src/cli/render/history-text.js';
import { listScript, merged, recordsIn } from '../../src/executor/history/index.js';
import { KEPT_RECORDS, RECORD_BYTES, readRecord, recordText } from '../../src/executor/history/record.js';
import { recordScript } from '../../src/executor/history/recorder.js';
import { expectToFit, withColumns } from '../support/page.js';
import { dir as scratch } from './cli/support.js';

/** As hosts hold it. A later release must still read this. */
const STORED =
  '{"formatVersion":1,"id":"20260301T031500.000Z-0a1b2c3d","operator":"oncall@laptop","playbook":"converge","clusterId":"f0be7a9595f9ce77","started":"2026-03-01T03:15:00.000Z","outcome":"started","phases":["Join etcd-4","Update the clients"],"hosts":["etcd-4","master-1"],"risks":[],"variables":["member"],"steps":11}';
const begun = JSON.parse(STORED);
const ended = { ...begun, ended: '2026-03-01T03:15:06.500Z', outcome: 'succeeded', stepsDone: 11 };

const sh = (script, input = '') => execFileSync('sh', ['-c', script], { input, encoding: 'utf8' });
const write = (dir, record) => sh(recordScript(record.id, dir, 'true'), recordText(record));
const read = (dir) => recordsIn('etcd-1', sh(listScript(dir)));
const newDir = () => join(mkdtempSync(join(scratch, 'host-')), 'history');
const textOf = (history) => withColumns(80, () => stripVTControlCharacters(historyText(history, { verbose: true })));

describe('the history on a host', () => {
  it('is empty where no apply has run', () => {
    expect(textOf(merged([read(newDir())]))).to.equal('No apply is recorded on these hosts.\n');
  });

  it('replaces the start of a run with its end', () => {
    const dir = newDir();
    write(dir, begun);
    expect(read(dir).records).to.deep.equal([begun]);
    write(dir, ended);
    expect(read(dir).records).to.deep.equal([ended]);
  });

  it("keeps the latest records by the host's own clock, and prunes no other file", () => {
    const dir = newDir();
    mkdirSync(dir);
    const names = Array.from(
      { length: KEPT_RECORDS },
      (_, i) => `20990101T000000.000Z-${String(i).padStart(8, '0')}.json`,
    );
    for (const [age, name] of [...names, 'notes.txt'].entries()) {
      writeFileSync(join(dir, name), STORED);
      utimesSync(join(dir, name), 1e9 - age, 1e9 - age);
    }
    write(dir, ended);
    expect(readdirSync(dir)).to.have.members([...names.slice(0, -1), 'notes.txt', `${ended.id}.json`]);
  });

  it('bounds a record, and reads it back, whatever its names are', () => {
    const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 300, size: 'max' }), fc.constant('\x01"'.repeat(200)));
    const list = fc.array(text, { maxLength: 30, size: 'max' });
    const fields = fc.record({ operator: text, playbook: text, log: text, phases: list, hosts: list, variables: list });
    const property = fc.property(fields, (given) => {
      const stored = recordText({ ...ended, ...given, failedStep: { number: 1, kind: 'command', host: given.log } });
      expect(Buffer.byteLength(stored)).to.be.below(RECORD_BYTES);
      expect(recordsIn('etcd-1', `a.json ${stored}`).records).to.have.length(1);
    });
    fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it('names each file that it cannot read, and shows the others', () => {
    const dir = newDir();
    write(dir, ended);
    const files = {
      empty: ['', 'it is empty'],
      cut: [STORED.slice(0, 80), 'it is not JSON'],
      huge: [JSON.stringify({ ...begun, playbook: 'x'.repeat(1e6) }), 'it is not JSON'],
      newer: ['{"formatVersion":2}', 'a newer quorate wrote it'],
      nothing: ['null', 'must be object'],
      wrong: [JSON.stringify({ ...begun, started: 'today' }), 'started must match'],
    };
    for (const [name, [content]] of Object.entries(files)) writeFileSync(join(dir, `${name}.json`), content);
    const { records, findings } = read(dir);
    expect(records).to.deep.equal([ended]);
    for (const [name, [, problem]] of Object.entries(files))
      expect(findings.find(({ message }) => message.includes(`/${name}.json`))?.message).to.include(problem);
  });

  it('reads a record that an editor has saved again', () => {
    const dir = newDir();
    mkdirSync(dir);
    writeFileSync(join(dir, 'a.json'), `\ufeff${JSON.stringify(begun, null, '\t').replaceAll('\n', '\r\n')}\r\n`);
    expect(read(dir).records).to.deep.equal([readRecord(STORED)]);
  });
});

describe('quorate history', () => {
  it('shows a run once, with its end, though one host has only its start', () => {
    const earlier = { ...ended, id: 'earlier', started: '2026-02-01T00:00:00.000Z' };
    const hosts = [[begun], [ended, earlier], [begun]].map((records, i) => ({
      host: `etcd-${i + 1}`,
      records,
      findings: [],
    }));
    expect(merged(hosts).runs).to.deep.equal([
      { ...earlier, recordedOn: ['etcd-2'] },
      { ...ended, recordedOn: ['etcd-1', 'etcd-2', 'etcd-3'] },
    ]);
  });

  it('says how each run ended', () => {
    const failedStep = { number: 8, kind: 'start-member', host: 'etcd-4' };
    const endings = {
      'Succeeded: 11 steps in 6.5 s': ended,
      'No end is recorded': begun,
      'Interrupted after 3 of 11 steps': { ...ended, outcome: 'interrupted', stepsDone: 3 },
      'Failed at step 8 of 11 (start-member on etcd-4)': { ...ended, outcome: 'failed', stepsDone: 7, failedStep },
      'Failed after 11 of 11 steps': { ...ended, outcome: 'failed' },
    };
    for (const [said, run] of Object.entries(endings)) {
      const text = textOf({ runs: [{ ...run, recordedOn: ['etcd-1'] }], findings: [] });
      expect(text).to.include(`2026-03-01 03:15:00 UTC  oncall@laptop applied converge\n  ${said}`);
      expectToFit(text);
    }
  });

  it('lets nothing in a record act on the terminal, or pass for another run', () => {
    const run = { ...ended, operator: '\x1b[2J\n2026-03-02 00:00:00 UTC  root', recordedOn: [] };
    const text = textOf({ runs: [run], findings: [] });
    expect(text)
      .to.include('\\u001b[2J')
      .and.not.match(/^2026-03-02/m);
  });
});
