import { Composer, type CST, Lexer, LineCounter, type ParsedNode, Parser } from 'yaml';
import { LIMITS } from '../limits.js';
import { errorAt, type Place } from '../values.js';
import { noBreakSpace, refuseFence } from './pasted.js';

export interface YamlSyntax {
  root: ParsedNode | null;
  /** Ansible reads a file as JSON if it can, and there `1e3` is a number. */
  isJson: boolean;
  placeAt(offset: number): Place;
}

const GENERAL_FIX = 'Check the indentation, and quote a value that starts with `{{` or holds `: `.';
const FIXES: Record<string, string> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BAD_INDENT: 'Line the entry up with its neighbours, and close any open bracket or quote.',
  MULTILINE_IMPLICIT_KEY: 'End each key, host names too, with a colon.',
};

export function tooDeep(at: Place): Error {
  return errorAt(at, `values are nested more than ${LIMITS.nesting} deep`, 'Flatten them.');
}

/** Parses one document, leaving every scalar a string. */
export function parseSyntax(text: string, file: string): YamlSyntax {
  refuseFence(text, file);
  const lines = new LineCounter();
  lines.addNewLine(0);
  const placeAt = (offset: number): Place => ({ file, line: lines.linePos(offset).line });

  // Fed by hand, so that deep nesting is refused before the rest is read.
  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lines.addNewLine);
    for (const lexeme of new Lexer().lex(text)) {
      for (const token of parser.next(lexeme)) {
        if (token.type === 'error') throw errorAt(placeAt(token.offset), 'invalid YAML: unexpected text', GENERAL_FIX);
        yield token;
      }
      if (parser.stack.length > LIMITS.nesting + 2) throw tooDeep(placeAt(parser.offset));
    }
    yield* parser.end();
  }

  // The library's own check for repeated keys takes quadratic time.
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false });
  let root: ParsedNode | null | undefined;
  for (const document of composer.compose(tokens(), true, text.length)) {
    const [error] = document.errors;
    if (error) {
      const at = placeAt(error.pos[0]);
      if (/(^\s*|:)\u00a0/.test(text.split('\n')[(at.line ?? 1) - 1] ?? '')) {
        throw noBreakSpace(at);
      }
      // What follows a colon in these messages is the user's text, which may be a password.
      const message = `invalid YAML: ${error.message.replace(/: .*/s, '')}`;
      throw errorAt(at, message, FIXES[error.code] ?? GENERAL_FIX);
    }
    if (root !== undefined) {
      throw errorAt(placeAt(document.range[0]), 'a second YAML document starts here', 'Remove the `---` line.');
    }
    root = document.contents;
  }
  return { root: root ?? null, isJson: isJson(text), placeAt };
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
