import { expandHome } from './files.js';
import { splitWords } from './formats/words.js';
import { errorAt, type Setting, type Settings } from './values.js';
import { parseVars } from './vars-files.js';
import type { Vault } from './vault.js';

const FLAG = { file: '-e' };

/** The variables of every `-e`; the last wins. */
export function readExtraVars(args: string[], vault: Vault): Settings {
  return new Map(
    args.flatMap((arg): [string, Setting][] => {
      if (arg.startsWith('@')) {
        const file = expandHome(arg.slice(1));
        return [...parseVars(vault.read(file), file)];
      }
      if (!/^\s*[[{]/.test(arg)) return pairs(arg);
      return [...parseVars(arg, FLAG.file)].map(([name, setting]) => [name, { ...setting, at: FLAG }]);
    }),
  );
}

/** In `K=V K=V`, every value is a string, and a template is one word even if it holds spaces. */
function pairs(arg: string): [string, Setting][] {
  const templates: string[] = [];
  const masked = arg.replace(/\{\{.*?\}\}/gs, (template) => `\0${templates.push(template) - 1}\0`);
  return splitWords(masked, FLAG).map((word) => {
    const text = word.replace(/\0(\d+)\0/g, (_, index) => templates[Number(index)] ?? '');
    const equals = text.indexOf('=');
    if (equals < 1) {
      const fix = `Write -e name=value, -e 'name="two words"', -e '{"name": "value"}' or -e @FILE.`;
      throw errorAt(FLAG, 'expected name=value', fix);
    }
    return [text.slice(0, equals), { value: text.slice(equals + 1), at: FLAG }];
  });
}
