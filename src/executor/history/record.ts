// What a member keeps of one apply. It holds names and numbers only: commands, values of variables and the text of
// errors could hold a secret, and stay in the run log on the operator's machine.

import { STATE_DIR } from '../../model/facts/intent.js';
import { having, listOf, schemaProblem, TEXT } from '../../planner/validate.js';

export const HISTORY_DIR = `${STATE_DIR}/history`;
/** A host keeps this many records, the latest by its own clock. */
export const KEPT_RECORDS = 200;
/** No record is larger, and no more than this is read of a file. */
export const RECORD_BYTES = 8192;

const FORMAT_VERSION = 1;
const LONGEST_TEXT_BYTES = 120;
const LONGEST_LIST = 12;
export const OUTCOMES = ['started', 'succeeded', 'failed', 'interrupted'] as const;

export interface RunRecord {
  formatVersion: typeof FORMAT_VERSION;
  /** The same on every host, and the name of its file. */
  id: string;
  /** `USER@MACHINE` */
  operator: string;
  playbook: string;
  clusterId: string | null;
  /** The members' unit, or null for a usual one. It tells apart the runs of two clusters on one host. */
  namedUnit?: string | null;
  /** By the operator's clock. */
  started: string;
  ended?: string;
  /** `started` stays where the run is still going, or could not record its end. */
  outcome: (typeof OUTCOMES)[number];
  /** The headings of its plan. */
  phases: string[];
  /** The hosts of its steps. */
  hosts: string[];
  risks: string[];
  /** The names of the variables that were given with `-e`. */
  variables: string[];
  steps: number;
  stepsDone?: number;
  /** The first step that failed. A run can also fail before or after its steps. */
  failedStep?: { number: number; kind: string; host: string | null };
  /** The run log, on the operator's machine. */
  log?: string;
}

const TIME = { ...TEXT, pattern: '^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?Z$' };
const COUNT = { type: 'integer', minimum: 0 };
const TEXT_OR_NULL = { type: ['string', 'null'] };
const SCHEMA = having(
  {
    formatVersion: { const: FORMAT_VERSION },
    id: TEXT,
    operator: TEXT,
    playbook: TEXT,
    clusterId: TEXT_OR_NULL,
    started: TIME,
    outcome: { enum: OUTCOMES },
    phases: listOf(TEXT),
    hosts: listOf(TEXT),
    risks: listOf(TEXT),
    variables: listOf(TEXT),
    steps: COUNT,
  },
  { ended: TIME, stepsDone: COUNT, failedStep: having({ number: COUNT, kind: TEXT, host: TEXT_OR_NULL }), log: TEXT },
);

/** One line of JSON. Long texts and lists are cut, which bounds its size. */
export function recordText(record: RunRecord): string {
  const cut = (_: string, value: unknown): unknown => {
    if (typeof value === 'string') return shortened(value);
    if (!Array.isArray(value) || value.length <= LONGEST_LIST) return value;
    return [...value.slice(0, LONGEST_LIST), `${value.length - LONGEST_LIST} more`];
  };
  return `${JSON.stringify(record, cut)}\n`;
}

/** The end of a path says more than its beginning. */
function shortened(text: string): string {
  const fits = (candidate: string): boolean => Buffer.byteLength(JSON.stringify(candidate)) <= LONGEST_TEXT_BYTES;
  if (fits(text)) return text;
  const chars = [...text].slice(-LONGEST_TEXT_BYTES);
  while (!fits(`…${chars.join('')}`)) chars.shift();
  return `…${chars.join('')}`;
}

/** The record in a file, or why there is none. Fields that a later release has added are kept. */
export function readRecord(text: string): RunRecord | { problem: string } {
  let parsed: { formatVersion?: unknown } | null;
  try {
    parsed = JSON.parse(text.trim());
  } catch {
    return { problem: text.trim() ? 'it is not JSON' : 'it is empty' };
  }
  if (Number(parsed?.formatVersion) > FORMAT_VERSION) return { problem: 'a newer quorate wrote it' };
  const wrong = schemaProblem(SCHEMA, parsed);
  return wrong ? { problem: wrong.message } : (parsed as RunRecord);
}
