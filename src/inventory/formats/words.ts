import { split } from 'shlex';
import { errorAt, type Place } from '../values.js';

/** Splits as Python's shlex does: `$'..'` is nothing special, and an unquoted `#` may end the line. */
export function splitWords(text: string, at: Place, { comments = false } = {}): string[] {
  const plain = text.replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$|#.*/gs, (piece) => {
    if (piece === '$') return '\\$';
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
