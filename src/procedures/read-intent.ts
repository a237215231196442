import type { DamagedNote, Intent } from '../model/facts/intent.js';
import { PROCEDURES } from './index.js';
import type { FieldType } from './procedure.js';

const isText = (value: unknown): boolean => typeof value === 'string';

const FITS: Record<FieldType, (value: unknown) => boolean> = {
  text: isText,
  texts: (value) => Array.isArray(value) && value.every(isText),
  boolean: (value) => typeof value === 'boolean',
  'text or null': (value) => value === null || isText(value),
};

/** The fields that an intent may lack, as the first release did not write them. */
const OPTIONAL: Record<string, FieldType> = {
  clusterId: 'text or null',
  service: 'text',
  namedUnit: 'text',
  operator: 'text',
  time: 'text',
  hosts: 'texts',
  voters: 'texts',
  file: 'text',
  founding: 'text',
  adopted: 'boolean',
};

/** The intent in a parsed file, or what is wrong with it. */
export function readIntent(note: Record<string, unknown>, path: string): Intent | DamagedNote {
  const procedure = PROCEDURES.find(({ kind }) => kind === note.kind);
  if (!procedure) return { kind: 'unreadable', path, problem: 'it names no kind of work that this release knows' };
  const given = Object.entries(OPTIONAL).filter(([name]) => note[name] !== undefined);
  const [wrong] =
    [...Object.entries(procedure.fields(note)), ...given].find(([name, type]) => !FITS[type](note[name])) ?? [];
  if (wrong) return { kind: 'unreadable', path, problem: `its field "${wrong}" is missing or wrong` };
  return note as unknown as Intent;
}
