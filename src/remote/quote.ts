type Word = string | number;

/** One word for POSIX sh, whatever the text holds. */
export function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A script in which each interpolated value is one word, and each array a list of words. */
export function sh(parts: TemplateStringsArray, ...values: (Word | readonly Word[])[]): string {
  // A tagged template hands over `undefined` for a part with an escape such as \1, where a plain one would not compile.
  if (parts.some((part) => part === undefined))
    throw new SyntaxError(`Double the backslashes in: ${parts.raw.join('')}`);
  return parts.reduce((script, part, index) => {
    const words = [values[index - 1]].flat().map((word) => quote(String(word)));
    return script + words.join(' ') + part;
  });
}
