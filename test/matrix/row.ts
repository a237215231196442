import { expect } from 'chai';
import { type Lab, LabUnavailable, withLab } from '../lab/index.js';
import { withDeadline } from '../lab/lab-test.js';
import { JOBS, type Job, type JobName } from './jobs.js';
import type { Setup } from './setup.js';
import { Refused, Subject } from './subject.js';

export interface Outcome {
  job: JobName;
  result: 'pass' | 'refused' | 'FAILED';
  seconds: number;
  /** What quorate printed. */
  transcript: string;
  error?: string;
  /** The jobs that have run on this cluster, this one last. */
  history: JobName[];
}

export interface Row {
  /** As the members report it. */
  version?: string;
  outcomes: Outcome[];
}

const CELL_TIMEOUT_MS = 300_000;

async function playCell(subject: Subject, name: JobName, last: boolean): Promise<'pass' | 'refused'> {
  const job: Job = JOBS[name];
  const { cluster, hosts, lab, setup } = subject;
  const reason = setup.refusal?.says[name];
  const risk = setup.risks?.[name];
  const allowed = risk ? ['--allow', risk] : [];
  const writer = await cluster.startWriter();
  try {
    await job.run({ subject, writer, apply: (...args) => subject.apply([...args, ...allowed], reason) });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    // Without quorum nothing can be read back, and the untouched hosts are the whole proof.
    if (job.strikes && job.rewinds) return 'refused';
    if (!job.strikes) await cluster.assertHealthy(hosts.slice(0, job.founders), CELL_TIMEOUT_MS);
    expect(await writer.stop(), 'the writes during a refusal').to.include({ failed: 0, lost: 0 });
    return 'refused';
  }
  await subject.expectSettled();
  const writes = await writer.stop();
  if (!job.rewinds) expect(writes.lost, `lost writes: ${JSON.stringify(writes)}`).to.equal(0);
  if (!job.outage?.(subject)) expect(writes.failed, `failed writes: ${JSON.stringify(writes)}`).to.equal(0);
  if (last) {
    await lab.powerCut();
    await cluster.assertHealthy(hosts, { timeoutMs: 60_000 });
  }
  return 'pass';
}

/** Runs the jobs in turn on one cluster. The installer builds another when a cell has not left three sound members. */
export async function playRow(setup: Setup, jobs: JobName[], report: (outcome: Outcome) => void): Promise<Row> {
  const row: Row = { outcomes: [] };
  while (row.outcomes.length < jobs.length) {
    const todo = jobs.slice(row.outcomes.length);
    const history: JobName[] = [];
    let subject: Subject | undefined;
    let began = Date.now();
    const record = (result: Outcome['result'], error?: string) => {
      const job = jobs[row.outcomes.length];
      history.push(job);
      const transcript = subject?.transcript.splice(0).join('\n') ?? '';
      const outcome = { job, result, error, transcript, history: [...history], seconds: (Date.now() - began) / 1000 };
      row.outcomes.push(outcome);
      report(outcome);
      began = Date.now();
    };

    const play = async (lab: Lab) => {
      const installed = await withDeadline(Subject.install(lab, setup, JOBS[todo[0]].founders), CELL_TIMEOUT_MS);
      subject = installed;
      row.version = (await installed.cluster.status(installed.hosts[0])).version;
      for (const name of todo) {
        const job: Job = JOBS[name];
        const result = await withDeadline(playCell(installed, name, name === jobs.at(-1)), CELL_TIMEOUT_MS).catch(
          async (cause) => {
            const left = `${await installed.serving()} of ${installed.hosts.length} hosts now serve writes.`;
            throw new Error(`${cause.message}\n${left}`, { cause });
          },
        );
        record(result);
        if (result === 'refused' && (job.strikes || job.founders < installed.hosts.length)) return;
      }
    };
    await withLab(play).catch((error: Error) => {
      if (error instanceof LabUnavailable || row.outcomes.length === jobs.length) throw error;
      record('FAILED', subject ? error.message : `The layout could not be installed: ${error.message}`);
    });
  }
  return row;
}
