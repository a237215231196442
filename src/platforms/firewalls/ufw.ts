import type { Allowance, Opening } from '../../model/facts/firewall.js';
import { sh } from '../../remote/quote.js';
import { ALL_PORTS, type FirewallPlatform, interfacesIn, rangeOf } from './firewall.js';

/** ufw's own record of a rule: action, protocol, port, address, source port, source, perhaps two applications, direction. */
const RULE =
  /^### tuple ### (?:allow|limit)\S* (?:tcp|any) (\S+) \S+ any (\S+)(?: \S+ \S+)? in(?:_(\S+))?(?: comment=\S*)?$/gm;
const ANYWHERE = ['0.0.0.0/0', '::/0'];

export const ufw: FirewallPlatform = {
  kind: 'ufw',

  survey: `if grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf && command -v ufw >/dev/null; then
  say ufw; grep -hs -e '^### tuple' -e '^DEFAULT_INPUT_POLICY' /etc/default/ufw /etc/ufw/user.rules /etc/ufw/user6.rules
fi`,

  read(survey) {
    if (survey.all('ufw').length === 0) return undefined;
    const text = survey.text('ufw');
    const rules = [...text.matchAll(RULE)].flatMap(([, ports = '', from = '', zone]): Allowance[] =>
      ports.split(',').map((range) => ({
        ports: range === 'any' ? ALL_PORTS : rangeOf(range),
        source: ANYWHERE.includes(from) ? undefined : from,
        zone,
      })),
    );
    const byDefault = /^DEFAULT_INPUT_POLICY=["']?ACCEPT/m.test(text) ? [{ ports: ALL_PORTS }] : [];
    return { kind: 'ufw', allows: [...byDefault, ...rules], zones: interfacesIn(survey) };
  },

  open: (openings) => openings.map((opening) => sh`ufw ${ruleOf(opening)}`).join(' &&\n'),
  close: (openings) => openings.map((opening) => sh`ufw delete ${ruleOf(opening)}`).join(' &&\n'),
};

/** On the interface of the member's address only, as the model's rule may be bound to one. */
function ruleOf({ port, source = 'any', zone }: Opening): string[] {
  return ['allow', 'in', ...(zone ? ['on', zone] : []), 'proto', 'tcp', 'from', source, 'to', 'any', 'port', `${port}`];
}
