import { hostOf } from '../../model/facts/urls.js';
import { count, listed, unique } from '../../model/words.js';
import { type Check, type ObservedMember, runningMembers } from '../examination.js';
import { duration, percent, sum } from '../figures.js';
import { type DoctorFinding, hasCause } from '../finding.js';
import { growth, latest, timing } from '../measure/metrics.js';

const LOSS_SHARE = 0.03;
/** An idle link carries so little that a few resent segments would be a large share. */
const LEAST_RESENT = 4;
/** As in etcd's own alert. */
const ROUND_TRIP_MS = 150;

/** Between two members, in both directions, during the window. */
interface Link {
  ends: [ObservedMember, ObservedMember];
  segments: number;
  resent: number;
  roundTripMs: number;
  /** How the members show that they have no working connection. */
  down?: string;
}

export const peerLink: Check = (examination, found) => {
  // A member that is paused, or whose disk hangs, drops its connections over a sound network.
  const members = runningMembers(examination).filter(
    ({ name }) =>
      !hasCause(found, name, 'slow-member') &&
      !found.some(({ code, host, severity }) => code === 'slow-disk' && host === name && severity === 'critical'),
  );
  const links = members.flatMap((a, i) => members.slice(i + 1).map((b) => linkBetween(a, b)));
  const bad = links.filter(faultOf);
  const suspects = unique(bad.map((link) => suspectOf(link, links)));
  return suspects.map((suspect): DoctorFinding => {
    const own = bad.filter((link) => suspectOf(link, links) === suspect);
    const otherEnd = ({ ends }: Link): string => (ends[0] === suspect ? ends[1] : ends[0]).name;
    const others = listed(own.map(otherEnd));
    const down = own.some((link) => link.down);
    const logged = down ? suspect.observed.log?.peerError : undefined;
    const figures = own.map((link) => `with ${otherEnd(link)}, ${faultOf(link)}`);
    const lossy = own.some(isLossy) ? 'loses packets' : 'is slow';
    const misplaced = down && own.flatMap(({ ends }) => ends).find(({ verdict }) => verdict === 'moved');
    if (misplaced) {
      return {
        code: 'peer-link',
        severity: misplaced.up ? 'warning' : 'critical',
        host: misplaced.name,
        message: 'Its peers dial a URL that it has left',
        evidence: `the member list has ${misplaced.member.peerUrls.join(', ')} (${misplaced.detail})`,
        fix: 'Bring the member list up to date, and finish any work that was interrupted: quorate apply',
      };
    }
    return {
      code: 'peer-link',
      severity: down ? 'critical' : 'warning',
      host: suspect.name,
      message: `Its link to ${others} ${down ? 'is down' : lossy}`,
      evidence: unique([...figures, logged && `its log says: ${logged}`]).join('; '),
      fix: down
        ? `Let ${suspect.name} and ${others} reach one another at their peer URLs (${suspect.member.peerUrls.join(', ')} for ${suspect.name}): look at firewalls, routes and peer certificates.`
        : `Look at the network between ${suspect.name} and ${others}: errors on the interface, its MTU, and other traffic that fills it. The member itself needs no repair.`,
    };
  });
};

function isLossy({ resent, segments }: Link): boolean {
  return resent >= LEAST_RESENT && resent >= LOSS_SHARE * segments;
}

function faultOf(link: Link): string | undefined {
  const { down, resent, segments, roundTripMs } = link;
  if (down) return down;
  if (isLossy(link)) {
    const share = percent(Math.min(1, resent / segments));
    return `${resent} of ${segments} TCP segments were sent again, or ${share} (threshold ${percent(LOSS_SHARE)})`;
  }
  if (roundTripMs < ROUND_TRIP_MS) return undefined;
  return `a round trip takes ${duration(roundTripMs)} (threshold ${duration(ROUND_TRIP_MS)})`;
}

/**
 * A link has two ends. The one to blame is the one whose other links are in trouble too. Failing that, it is the one
 * whose other links have carried less, as a leader's sound links clear the leader.
 */
function suspectOf(link: Link, links: Link[]): ObservedMember {
  const others = (end: ObservedMember): Link[] => links.filter((each) => each !== link && each.ends.includes(end));
  const trouble = (end: ObservedMember): number =>
    sum(others(end).map((each) => (faultOf(each) ? 1 : each.resent / Math.max(1, each.segments))));
  const traffic = (end: ObservedMember): number => sum(others(end).map(({ segments }) => segments));
  const [a, b] = link.ends;
  return (trouble(a) - trouble(b) || traffic(b) - traffic(a)) >= 0 ? a : b;
}

function linkBetween(a: ObservedMember, b: ObservedMember): Link {
  const ways = [sentBy(a, b), sentBy(b, a)];
  return {
    ends: [a, b],
    segments: sum(ways.map(({ segments }) => segments)),
    resent: sum(ways.map(({ resent }) => resent)),
    roundTripMs: Math.max(...ways.map(({ roundTripMs }) => roundTripMs)),
    down: whyDown(a, b) ?? whyDown(b, a),
  };
}

function sentBy(from: ObservedMember, to: ObservedMember): Pick<Link, 'segments' | 'resent' | 'roundTripMs'> {
  const [first, last] = [from.observed.host?.first?.connections, from.observed.host?.last?.connections];
  if (!first || !last) {
    // etcd notes a round trip only twice a minute, so this is for all the time since it started.
    const name = 'etcd_network_peer_round_trip_time_seconds';
    const sinceStart = timing(latest, from.observed.metrics, name, { To: to.member.id });
    return { segments: 0, resent: 0, roundTripMs: sinceStart?.meanMs ?? 0 };
  }
  // An address that both hosts have, such as that of Docker's bridge, is not the way from one to the other.
  const own = from.machine.addresses.map(({ ip }) => ip);
  const addresses = [...to.machine.addresses.map(({ ip }) => ip), ...to.member.peerUrls.map(hostOf)];
  const before = new Map(first.map((each) => [each.id, each]));
  const active = last
    .filter(({ peer }) => addresses.includes(peer) && !own.includes(peer))
    .map(({ id, segments, resent, roundTripMs = 0 }) => ({
      segments: segments - (before.get(id)?.segments ?? 0),
      resent: Math.max(0, resent - (before.get(id)?.resent ?? 0)),
      roundTripMs,
    }))
    .filter(({ segments, resent }) => segments > 0 || resent > 0);
  // The kernel's estimate is freshest on the connection that has sent most.
  const [busiest] = active.toSorted((x, y) => y.segments - x.segments);
  return {
    segments: sum(active.map(({ segments }) => segments)),
    resent: sum(active.map(({ resent }) => resent)),
    roundTripMs: busiest?.roundTripMs ?? 0,
  };
}

function whyDown(from: ObservedMember, to: ObservedMember): string | undefined {
  const { metrics } = from.observed;
  // With no metrics from the other end, it may be that member that is stuck, and not the link.
  if (!to.observed.metrics?.last && !to.observed.metrics?.first) return undefined;
  const active = latest(metrics, 'etcd_network_active_peers', { Remote: to.member.id });
  if (active === 0) return `${from.name} has 0 working connections (threshold 1)`;
  // Old releases have no such gauge, and no release has it for a peer that it has never reached.
  const failed = growth(metrics, 'etcd_network_peer_sent_failures_total', { To: to.member.id }) ?? 0;
  const received = growth(metrics, 'etcd_network_peer_received_bytes_total', { From: to.member.id }) ?? 0;
  if (active !== undefined || failed === 0 || received > 0) return undefined;
  return `${from.name} failed to send ${count(failed, 'message')} and received nothing (threshold 1)`;
}
