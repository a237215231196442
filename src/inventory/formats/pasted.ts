// What text brings along when it is pasted from a page or a chat.
import { errorAt, type Place } from '../values.js';

/** Finds the first line that is neither blank nor a comment. */
export const FIRST_LINE = /^[^\S\n]*([^\s#;].*)/m;

export function refuseFence(text: string, file: string): void {
  const first = FIRST_LINE.exec(text);
  if (!first?.[1]?.startsWith('```')) return;
  const line = text.slice(0, first.index).split('\n').length;
  throw errorAt({ file, line }, 'this is a Markdown code fence', 'Remove it, and the one that closes it.');
}

export function noBreakSpace(at: Place): Error {
  return errorAt(
    at,
    'invalid YAML: the line holds a no-break space',
    'Replace it with a plain space, or quote the value.',
  );
}
