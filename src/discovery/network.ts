import type { Address } from '../model/facts/facts.js';
import { canonicalHost, isSpecific, kernelPort, onNetwork } from '../model/facts/urls.js';
import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';

// From /proc, as a host need not have `ip` or `ss`.

export const NETWORK_SURVEY = `say addresses4; grep -B1 '/32 host LOCAL' /proc/net/fib_trie
say routes; cat /proc/net/route
say addresses6; cat /proc/net/if_inet6`;

/** The kernel prints each 32-bit word in its own byte order, which is little-endian on all but s390x. */
export function kernelIp(hex: string): string {
  const bytes = Buffer.from(hex, 'hex').swap32();
  const mapped = bytes.length === 4 || bytes.toString('hex').startsWith('00000000000000000000ffff');
  return mapped ? bytes.subarray(-4).join('.') : ipv6(bytes.toString('hex'));
}

function ipv6(hex: string): string {
  return canonicalHost(hex.replace(/.{4}(?!$)/g, '$&:'));
}

export function addressesIn(survey: Survey): Address[] {
  const networks = [...survey.text('routes').matchAll(/^\S+\t(\w{8})\t0{8}\t(?:\S+\t){4}(\w{8})/gm)]
    .map(([, ip = '', mask = '']) => ({
      ip: kernelIp(ip),
      prefix: Number.parseInt(mask, 16).toString(2).replaceAll('0', '').length,
    }))
    .filter((network) => network.prefix > 0)
    .sort((a, b) => a.prefix - b.prefix);
  const v4 = unique([...survey.text('addresses4').matchAll(/-- ([\d.]+)$/gm)].map((match) => match[1])).map((ip) => ({
    ip,
    prefix: networks.findLast((network) => network.prefix < 32 && onNetwork(network, ip))?.prefix ?? 32,
  }));
  const v6 = [...survey.text('addresses6').matchAll(/^(\w{32}) \w+ (\w+) 00 /gm)].map(([, ip = '', prefix = '']) => ({
    ip: ipv6(ip),
    prefix: Number.parseInt(prefix, 16),
  }));
  return [...v4, ...v6].filter((address) => isSpecific(address.ip));
}

/** The sockets that listen, and those connected to these ports. One read, as the kernel walks its whole table for each. */
export function socketSurvey(ports: number[]): string {
  const connected = ports.map((port) => `|:${kernelPort(port)} [0-9A-F:]+ 01 `);
  return `say sockets; grep -hE ' 0A ${connected.join('')}' /proc/net/tcp /proc/net/tcp6`;
}

export function listeningIn(survey: Survey): { address: string; port: number }[] {
  return [...survey.text('sockets').matchAll(/^\s*\d+: (\w+):(\w{4}) \S+ 0A /gm)]
    .map(([, ip = '', port = '']) => ({ address: kernelIp(ip), port: Number.parseInt(port, 16) }))
    .sort((a, b) => a.port - b.port);
}

export function connectedIn(survey: Survey): string[] {
  const remote = [...survey.text('sockets').matchAll(/^\s*\d+: \S+ (\w+):\w{4} 01 /gm)].map(([, ip = '']) =>
    kernelIp(ip),
  );
  return unique(remote).filter(isSpecific).sort();
}
