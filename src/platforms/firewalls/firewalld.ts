import { posix } from 'node:path';
import type { Allowance, Opening } from '../../model/facts/firewall.js';
import { memo } from '../../model/memo.js';
import { sh } from '../../remote/quote.js';
import type { Survey } from '../survey.js';
import { ALL_PORTS, type FirewallPlatform, interfacesIn, rangeOf } from './firewall.js';

const SERVICE_DIRS = ['/etc/firewalld/services', '/usr/lib/firewalld/services'];
/** A rule that only accepts one port or service, from one source or all. Others are not copied, and not counted on. */
const RICH_RULE =
  /^\s*rule(?: priority="[^"]*")?(?: family="\w+")?(?: source (address|ipset)="([^"]+)")?(?: port port="([\d-]+)" protocol="tcp"| service name="([^"]+)")?(?: log\b.*?)? accept$/gm;

export const firewalld: FirewallPlatform = {
  kind: 'firewalld',

  // firewall-cmd is slow to start, so it is run once, and only where the daemon runs.
  survey: `if grep -qxs firewalld /proc/[0-9]*/comm && zones=$(LC_ALL=C timeout 20 firewall-cmd --list-all-zones); then
  say firewalld; printf '%s\\n' "$zones"
  say default-zone; sed -n 's/^DefaultZone=//p' /etc/firewalld/firewalld.conf
  for name in $(printf '%s\\n' "$zones" | sed -n 's/^ *services://p; s/.*service name="\\([^"]*\\)".*/\\1/p' | tr ' ' '\\n' | sort -u); do
    show ${SERVICE_DIRS.map((dir) => `"${dir}/$name.xml"`).join(' ')}
  done
fi`,

  read(survey) {
    if (survey.all('firewalld').length === 0) return undefined;
    const zones = survey.text('firewalld').split(/\n(?=\S)/);
    const nameOf = (zone: string): string => zone.split(/\s/)[0] ?? '';
    const bound = Object.entries(interfacesIn(survey)).flatMap(([ip, device]) => {
      const zone = zones.find((each) => listIn(each, 'interfaces').includes(device));
      return zone ? [[ip, nameOf(zone)]] : [];
    });
    const defaultZone = survey.text('default-zone').trim() || 'public';
    const isInUse = (zone: string): boolean => nameOf(zone) === defaultZone || listIn(zone, 'interfaces').length > 0;
    const allows = zones.flatMap((zone) => {
      const rules = rulesOf(zone, survey);
      // A zone that is bound to sources takes their connections on any interface.
      const bySource = listIn(zone, 'sources').flatMap((source) =>
        rules.map((rule) => ({ ...rule, source: rule.source ?? source })),
      );
      return [...(isInUse(zone) ? rules.map((rule) => ({ ...rule, zone: nameOf(zone) })) : []), ...bySource];
    });
    return { kind: 'firewalld', allows, zones: Object.fromEntries(bound), defaultZone };
  },

  // The lasting rule comes first, as a later run looks at the running ones. A reload would drop other programs' rules.
  open: (openings) => change('add', openings),
  close: (openings) => change('remove', openings),
};

function listIn(zone: string, field: string): string[] {
  return new RegExp(`^ +${field}:(.*)$`, 'm').exec(zone)?.[1]?.match(/\S+/g) ?? [];
}

function rulesOf(zone: string, survey: Survey): Allowance[] {
  const ofService = (name: string): Allowance['ports'][] => {
    const file = SERVICE_DIRS.map((dir) => survey.file(posix.join(dir, `${name}.xml`))).find(Boolean);
    const tags = file?.text.match(/<port\s[^>]*protocol=["']tcp["'][^>]*>/g) ?? [];
    return tags.flatMap((tag) => /\sport=["']([\d-]+)/.exec(tag)?.[1] ?? []).map(rangeOf);
  };
  const open = [
    ...(listIn(zone, 'target').includes('ACCEPT') ? [ALL_PORTS] : []),
    ...listIn(zone, 'ports').flatMap((port) => (port.endsWith('/tcp') ? [rangeOf(port)] : [])),
    ...listIn(zone, 'services').flatMap(ofService),
  ];
  const rich = [...zone.matchAll(RICH_RULE)].flatMap(([, by, from, port, service]) => {
    const ranges = service ? ofService(service) : [port ? rangeOf(port) : ALL_PORTS];
    return ranges.map((ports) => ({ ports, source: by === 'ipset' ? `ipset:${from}` : from }));
  });
  return [...open.map((ports) => ({ ports })), ...rich];
}

function change(verb: 'add' | 'remove', openings: Opening[]): string {
  // One call takes one zone, and either ports or rich rules.
  const calls = new Map<string, string[]>();
  for (const opening of openings) {
    const { zone, source } = opening;
    memo(calls, `${zone} ${source === undefined}`, () => (zone ? [`--zone=${zone}`] : [])).push(
      `--${verb}-${ruleOf(opening)}`,
    );
  }
  const commands = [...calls.values()].flatMap((args) => [
    sh`firewall-cmd --permanent ${args}`,
    sh`firewall-cmd ${args}`,
  ]);
  return commands.join(' &&\n');
}

function ruleOf({ port, source }: Opening): string {
  if (!source) return `port=${port}/tcp`;
  const from = source.startsWith('ipset:')
    ? `source ipset="${source.slice('ipset:'.length)}"`
    : `family="${source.includes(':') ? 'ipv6' : 'ipv4'}" source address="${source}"`;
  return `rich-rule=rule ${from} port port="${port}" protocol="tcp" accept`;
}
