import { split } from 'shlex';
import { errorAt, type Place } from '../values.js';

/** Splits as Python's shlex does: `$'..'` is nothing special, and an unquoted `#` may end the line. */
export function splitWords(text: string, at: Place, { comments = false } = {}): string[] {
  const plain = text.replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$|#.*/gs, (piece) => {
    if (piece === '$') return '\\$';
    // The library undoes escapes in all of a word so far at each closing double quote, so it is shown none.
    if (piece.startsWith('"'))
      return `'${piece
        .slice(1, -1)
        .replace(/\\(["\\])/g, '$1')
        .replaceAll("'", "'\\''")}'`;
    return comments && piece.startsWith('#') ? '' : piece;
  });
  try {
    return split(plain);
  } catch {
    throw errorAt(
      at,
      'a quote is not closed, or a backslash ends the text',
      'Close the quote, or remove the backslash.',
    );
  }
}
