import type { Settings } from './layout.js';

/** A command with one `--flag=value` on each continuation line, as units and scripts are commonly written. */
export function commandLines(program: string, settings: Settings): string {
  const flags = Object.entries(settings).map(([flag, value]) => (value === true ? `--${flag}` : `--${flag}=${value}`));
  return [program, ...flags].join(' \\\n  ');
}
