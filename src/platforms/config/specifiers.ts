import type { UnitHost } from '../../model/facts/facts.js';

/** Stands in a value for a part that only a start would settle. No argument or variable can hold this character. */
export const UNKNOWN = '\0';

export function isKnown(value: string): boolean {
  return !value.includes(UNKNOWN);
}

/** As the system's manager has them. `%u` and `%h` are left out: they were the service's user, and are now root. */
const FIXED: Record<string, string> = {
  '%': '%',
  C: '/var/cache',
  E: '/etc',
  L: '/var/log',
  S: '/var/lib',
  t: '/run',
  T: '/tmp',
  V: '/var/tmp',
};

/** What `systemd-escape --unescape` does. */
function unescaped(name: string): string {
  return name.replaceAll('-', '/').replace(/\\x([0-9a-f]{2})/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
}

/** Replaces the specifiers of systemd.unit(5) in a directive's value. */
export function expandSpecifiers(value: string, unit: string, { hostname, machineId }: UnitHost): string {
  if (!value.includes('%')) return value;
  const name = unit.replace(/\.service$/, '');
  const [prefix = '', instance = ''] = name.split('@');
  const suffix = prefix.slice(prefix.lastIndexOf('-') + 1);
  const values: Record<string, string | undefined> = {
    ...FIXED,
    H: hostname,
    l: hostname.split('.')[0],
    m: machineId,
    n: unit,
    N: name,
    p: prefix,
    P: unescaped(prefix),
    i: instance,
    I: unescaped(instance),
    j: suffix,
    J: unescaped(suffix),
    f: `/${unescaped(instance || prefix)}`,
  };
  return value.replace(/%([%A-Za-z])/g, (_, letter: string) => values[letter] ?? UNKNOWN);
}
