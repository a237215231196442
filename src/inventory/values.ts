import { QuorateError } from '../model/errors.js';

/** A `!vault` value, still encrypted. */
export class Vaulted {
  constructor(readonly text: string) {}
}

/** An `!unsafe` string, which is never evaluated as a template. */
export class Unsafe {
  constructor(readonly text: string) {}
}

/** An integer is a bigint only where a number cannot hold it. */
export type Value = null | boolean | number | bigint | string | Vaulted | Unsafe | Value[] | Mapping;

export interface Mapping {
  [key: string]: Value;
}

/** Where something was written. Flags and the output of scripts have no line. */
export interface Place {
  file: string;
  line?: number;
}

export interface Setting {
  value: Value;
  /** The value as written, where typing made something other than a string of it. */
  text?: string;
  at: Place;
}

export type Settings = Map<string, Setting>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function integer(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** Copies a value, passing whatever is neither a list nor a mapping through `change`. */
export function mapLeaves(value: unknown, change: (leaf: unknown) => Value): Value {
  if (Array.isArray(value) || value instanceof Set) return [...value].map((item) => mapLeaves(item, change));
  if (!(value instanceof Map) && !isMapping(value)) return change(value);
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key, mapLeaves(item, change)]));
}

export function byCodePoint(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function where(at: Place): string {
  return at.line === undefined ? at.file : `${at.file}:${at.line}`;
}

/** Spells out control and invisible characters, so that they cannot act on a terminal. */
export function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u00a0]/gu, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}...` : text);
}

export function errorAt(at: Place, message: string, fix: string): QuorateError {
  return new QuorateError(visible(`${where(at)}: ${message}`), visible(fix));
}
