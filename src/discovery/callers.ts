// Which programs on a host are connected to an etcd. A member sees only their address, which is the same for all.

import { posix } from 'node:path';
import type { DeclaredClient, DesiredHost } from '../model/facts/desired.js';
import type { Caller, Client, HostFacts } from '../model/facts/facts.js';
import { CLIENT_PORT, clientUrlsOf, urlsOf } from '../model/facts/settings.js';
import { hostPort, isLoopback, kernelPort, parseUrl } from '../model/facts/urls.js';
import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';
import { kernelIp } from './network.js';

/** Its arguments may hold secrets, so they stay out of the facts. */
interface Process {
  program: string;
  unit?: string;
  args: string[];
  /** Each `address:port` that it is connected to. */
  to: string[];
}

/** Programs that a client runs under other names than its own, by platform. */
const PROGRAMS: Record<string, string[]> = { 'openshift-master': ['openshift', 'hyperkube', 'hypershift'] };
/** These commands of etcdctl end by themselves, and read their certificates anew each time. Probes run them. */
const BRIEF_COMMANDS = /^(endpoint|cluster-health|member|snapshot|alarm|defrag)$/;
const ESTABLISHED = /^\s*\d+: \S+ (\w+):(\w{4}) 01 (?:\S+\s+){5}(\d+)/gm;

/**
 * The connections to etcd's client ports, and the processes that hold them. Each network namespace has its own table,
 * and a container's connections reach etcd from its host's address.
 */
export function callerSurvey(host: DesiredHost, { etcd, clients }: HostFacts): string {
  const settings = etcd?.settings ?? {};
  const urls = [
    ...urlsOf(settings, 'listen-client-urls'),
    ...clientUrlsOf(settings),
    ...clients.flatMap(({ endpoints }) => endpoints),
  ];
  const ports = unique([CLIENT_PORT, host.vars.etcd_client_port, ...urls.map((url) => parseUrl(url).port)]);
  return `home=$(stat -L -c %i /proc/self/ns/net)
calls=$(stat -L -c '%i %n' /proc/self/ns/net /proc/[0-9]*/ns/net 2>/dev/null | sort -un | while read -r space link; do
  [ "$space" = "$home" ] && say calls host || say calls container
  grep -hsE ':(${ports.map(kernelPort).join('|')}) 01 ' "\${link%/ns/net}/net/tcp" "\${link%/ns/net}/net/tcp6"
done)
printf '%s\\n' "$calls"
held=$(printf '%s\\n' "$calls" | sed -n 's/^ *[0-9]*: \\([^ ]*  *\\)\\{8\\}\\([0-9]*\\) .*/socket:[\\2]/p')
[ -z "$held" ] || QUOTING_STYLE=literal ls -ln /proc/[0-9]*/fd 2>/dev/null | grep -F -e /fd: -e "$held" |
  grep -B1 'socket:' | while read -r line; do
  case $line in
    /proc/*/fd:) p=\${line%/fd:}
      say caller-args "$p"; head -c 65536 "$p/cmdline"
      say caller-groups "$p"; cat "$p/cgroup"
      say caller "$p"; cat "$p/comm" ;;
    *socket:*) echo "\${line##*socket:}" ;;
  esac
done 2>/dev/null`;
}

/** The connected programs that are neither etcd nor one of the host's known clients. */
export function callersIn(survey: Survey, host: DesiredHost, { clients }: HostFacts): Caller[] | undefined {
  const connected = processesIn(survey).filter((each) => each.to.length > 0 && !needsNoCare(each));
  const declared = (client: Client): DeclaredClient | undefined =>
    host.vars.etcd_client_configs?.find(({ name }) => name === client.name);
  const runs = (client: Client, process: Process): boolean => isProcessOf(client, declared(client), process);
  const strangers = connected.filter((process) => !clients.some((client) => runs(client, process)));
  const callers = new Map<string, Caller>();
  for (const { program, unit, to } of strangers) {
    const key = `${program} ${unit}`;
    callers.set(key, { program, unit, to: unique([...(callers.get(key)?.to ?? []), ...to]).sort() });
  }
  const sorted = [...callers].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, caller]) => caller);
  return sorted.length > 0 ? sorted : undefined;
}

function processesIn(survey: Survey): Process[] {
  const targets = new Map<string, string>();
  for (const { key, text } of survey.all('calls')) {
    for (const [, ip = '', port = '', inode = ''] of text.matchAll(ESTABLISHED)) {
      const host = kernelIp(ip);
      // A container's loopback is its own.
      if (key === 'host' || !isLoopback(host))
        targets.set(`[${inode}]`, hostPort({ host, port: Number.parseInt(port, 16) }));
    }
  }
  return survey.all('caller').map(({ key, text }) => {
    const [name = '', ...sockets] = text.split('\n');
    return {
      program: name.replace(/[^\w.:@+-]/g, '?'),
      unit: /\/([\w.:@\\-]+\.service)(\/[^/\n]*)?$/m.exec(survey.text('caller-groups', key))?.[1],
      args: survey.text('caller-args', key).split('\0'),
      to: unique(sockets.map((socket) => targets.get(socket))),
    };
  });
}

/** A member dials itself, and quorate's own calls come out of sshd. */
function needsNoCare({ program, args }: Process): boolean {
  if (program === 'etcd') return !['grpc-proxy', 'gateway'].includes(args[1] ?? '');
  if (program === 'etcdctl') return args.some((arg) => BRIEF_COMMANDS.test(arg));
  return /^sshd(-session)?$/.test(program);
}

function isProcessOf(client: Client, declared: DeclaredClient | undefined, { program, unit, args }: Process): boolean {
  // A script comes after its interpreter.
  const names = [program, ...args.slice(0, 2).map((arg) => posix.basename(arg))];
  const words = [client.name, posix.basename(client.file), ...Object.values(client.handle), declared?.reload ?? '']
    .join(' ')
    .split(/[\s;&|'"]+/);
  return (
    [client.name, ...(PROGRAMS[client.platform] ?? [])].some((name) => names.includes(name)) ||
    words.some((word) => unit === word || unit === `${word}.service`) ||
    (words.some((word) => /\b(pkill|killall)$/.test(word)) && words.includes(program)) ||
    args.some((arg) => arg === client.file || arg.endsWith(`=${client.file}`))
  );
}
