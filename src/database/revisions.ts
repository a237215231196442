// Bucket `key` holds every change that has not been compacted, oldest first. Each is stored under its revision.

import protobuf from 'protobufjs/minimal.js';
import { Damaged, type Entry } from './bolt.js';

/** Eight bytes of revision, `_`, and eight that count the changes within it. A deletion has `t` after them. */
const REVISION = /^[\s\S]{8}_[\s\S]{8}t?$/;
const REVISION_BYTES = 17;
/** A value is a KeyValue message, which begins with its field 1, the key. */
const KEY_TAG = 0x0a;

export interface Change {
  /** A view of the page. */
  key: Uint8Array;
  deleted: boolean;
  /** What it takes in the database, without the page's own overhead. */
  bytes: number;
}

export function changeIn([revision, value]: Entry): Change {
  if (!REVISION.test(revision)) throw new Damaged('a change is stored under something that is no revision');
  const message = new protobuf.Reader(value);
  if (value[0] !== KEY_TAG) throw new Damaged(`the change at revision ${revisionIn(revision)} has no key`);
  return {
    key: message.skip(1).bytes(),
    deleted: revision.length > REVISION_BYTES,
    bytes: revision.length + value.length,
  };
}

/** From the Latin-1 of a stored revision. */
export function revisionIn(stored: string): number {
  const revision = Number(Buffer.from(stored, 'latin1').readBigUInt64BE());
  if (!Number.isSafeInteger(revision)) throw new Damaged('a revision is out of range');
  return revision;
}
