import { present } from '../../model/facts/facts.js';
import type { Firewall } from '../../model/facts/firewall.js';
import type { Survey } from '../survey.js';
import { type FirewallPlatform, INTERFACE_SURVEY } from './firewall.js';
import { firewalld } from './firewalld.js';
import { ufw } from './ufw.js';

const FIREWALLS = [firewalld, ufw];

export const FIREWALL_SURVEY = [INTERFACE_SURVEY, ...FIREWALLS.map(({ survey }) => survey)].join('\n');

export function firewallIn(survey: Survey): Firewall | undefined {
  return FIREWALLS.map((platform) => platform.read(survey)).find(Boolean);
}

export function firewallPlatform(kind: Firewall['kind']): FirewallPlatform {
  return present(
    FIREWALLS.find((platform) => platform.kind === kind),
    `firewall ${kind}`,
  );
}
