import { canonicalHost } from '../../model/facts/urls.js';
import { sh } from '../../remote/quote.js';

/** The kernel's account of what one TCP connection has sent since it was opened. */
export interface Connection {
  /** Both ends, which tell it from any other. */
  id: string;
  /** The address of the other end. */
  peer: string;
  segments: number;
  /** Segments sent again, less those that the other end says it had already. */
  resent: number;
  roundTripMs?: number;
}

/** The connections to or from these ports. */
export function connectionSurvey(ports: number[]): string {
  if (ports.length === 0) return '';
  const filter = ports.flatMap((port) => [`sport = :${port}`, `dport = :${port}`]).join(' or ');
  return sh`! command -v ss >/dev/null || { say connections; ss -tin state established ${`( ${filter} )`}; }`;
}

/** `ss` prints the two ends of a connection on one line, and its figures on the next, leaving out those that are 0. */
export function connectionsIn(text: string): Connection[] {
  return [...text.matchAll(/^\d+ +\d+ +(\S+) +(\S+):(\d+) *\n[ \t]+(.*)/gm)].map((match) => {
    const [, own, address = '', port, figures = ''] = match;
    const figure = (name: string): number | undefined => {
      const found = new RegExp(`(?:^| )${name}([\\d.]+)`).exec(figures);
      return found ? Number(found[1]) : undefined;
    };
    return {
      id: `${own} ${address}:${port}`,
      peer: canonicalHost(address.replace(/[[\]]|%.*/g, '').replace(/^::ffff:(?=\d+\.)/, '')),
      // Before Linux 4.6 there is only a count that includes bare acknowledgements.
      segments: figure('data_segs_out:') ?? (text.includes('data_segs_') ? 0 : (figure('segs_out:') ?? 0)),
      resent: (figure('retrans:\\d+/') ?? 0) - (figure('dsack_dups:') ?? 0),
      roundTripMs: figure('rtt:'),
    };
  });
}
