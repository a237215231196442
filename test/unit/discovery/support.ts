import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { BoltReader, META } from '../../../src/database/bolt.js';

export const fixture = (name: string) => readFileSync(`${import.meta.dirname}/fixtures/${name}`);
export const db = (name: string) => gunzipSync(fixture(`${name}.db.gz`));

/** A reader that has the whole file. `visit` hears of each page that it takes. */
export function readerOfFile(file: Buffer, size = 4096, visit = (_id: number) => {}) {
  return new BoltReader({
    metas: Buffer.concat([file.subarray(0, META.end), file.subarray(size, size + META.end)]),
    page(id) {
      visit(id);
      return file.subarray(id * size);
    },
  });
}
