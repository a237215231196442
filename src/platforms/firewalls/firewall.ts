import type { Allowance, Firewall, Opening } from '../../model/facts/firewall.js';
import { canonicalHost } from '../../model/facts/urls.js';
import type { Survey } from '../survey.js';

/** One kind of firewall. `survey`, `open` and `close` are shell scripts. */
export interface FirewallPlatform {
  kind: Firewall['kind'];
  survey: string;
  /** Nothing, unless it is active. */
  read(survey: Survey): Firewall | undefined;
  /** Now, and after a reboot. */
  open(openings: Opening[]): string;
  close(openings: Opening[]): string;
}

export const ALL_PORTS: Allowance['ports'] = [1, 65535];

/** Reads `2379`, `2379-2380/tcp` or `2379:2380`. */
export function rangeOf(text: string): Allowance['ports'] {
  const [first = 0, last = first] = text.match(/\d+/g)?.map(Number) ?? [];
  return [first, last];
}

export const INTERFACE_SURVEY = 'say interfaces; ip -o address show';

/** The interface that each address is on. */
export function interfacesIn(survey: Survey): Record<string, string> {
  const found = [...survey.text('interfaces').matchAll(/^\d+: (\S+)\s+inet6? ([^\s/]+)/gm)];
  return Object.fromEntries(found.map(([, device = '', ip = '']) => [canonicalHost(ip), device]));
}
