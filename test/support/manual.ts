import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '../..');

/** The code blocks of a page of the manual that are in this language, each with the heading above it. */
export function blocksOf(page: string, language: string): { heading: string; text: string }[] {
  let heading = '';
  const parts = readFileSync(join(ROOT, page), 'utf8').matchAll(/^#+ ([^\n]*)$|^```(\w*)\n(.*?)^```$/gms);
  return [...parts].flatMap(([, title, marked, text]) => {
    heading = title ?? heading;
    return marked === language ? [{ heading, text }] : [];
  });
}
