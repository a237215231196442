import type { ControllerFacts, Member, MemberRecord } from '../facts/facts.js';
import { hostOf } from '../facts/urls.js';
import type { Row } from './cluster.js';
import type { Judgement } from './verdict.js';

// Where a controller owns the members, its own records of them are one more source for the verdicts.

const UNCLASSIFIED = 'Mend whichever source is wrong. No member is removed until they agree.';

type Fit = (record: MemberRecord, member: Member) => boolean;

const FITS: Fit[] = [
  ({ id }, member) => id === member.id,
  ({ address }, member) => member.peerUrls.some((url) => hostOf(url) === address),
  ({ name }, member) => name === member.name.toLowerCase(),
];

/** The records that each member may have: by ID, else by peer address, else by name. */
function matchRecords(records: MemberRecord[], members: Member[]): Map<Member, MemberRecord[]> {
  const matches = new Map<Member, MemberRecord[]>();
  for (const fits of FITS) {
    const taken = [...matches.values()].flat();
    for (const member of members.filter((each) => !matches.has(each))) {
      const found = records.filter((record) => !taken.includes(record) && fits(record, member));
      if (found.length > 0) matches.set(member, found);
    }
  }
  return matches;
}

export function hasVoted(member: Member | undefined): member is Member {
  return member !== undefined && !member.learner && member.name !== '';
}

/** The rows with their records, and one more for each record that claims a member which etcd does not list. */
export function withRecords(rows: Row[], members: Member[], controller: ControllerFacts): Row[] {
  const { source, records, silence, hostless } = controller;
  if (silence) return rows;
  if (hostless) return rows.map((row) => judgeHostless({ ...row, record: namedLike(row, records) }, source));

  // A record that says "gone" must not take the place of a live one at the same address.
  const current = records.filter((record) => !record.left || members.some(({ id }) => id === record.id));
  const matches = matchRecords(current, members);
  const claimed = [...matches.values()].flat();
  const judged = rows.map((row): Row => {
    const found = (row.member && matches.get(row.member)) ?? [];
    const [record] = found;
    const unknown = (detail: string, fix: string): Row => ({ ...row, record, verdict: 'unknown', detail, fix });
    if (row.verdict === 'unknown') return unknown(row.detail, UNCLASSIFIED);
    if (!hasVoted(row.member) || ['foreign', 'unlisted'].includes(row.verdict)) return { ...row, record };
    if (found.length > 1 || claimed.filter((each) => each === record).length > 1)
      return unknown(`members and ${source} objects do not match one to one`, `Delete the ${source} that is wrong.`);
    const mendable = row.up || row.verdict === 'stopped';
    if (record && (record.id === row.member.id || mendable)) return { ...row, record };
    const detail = record ? `its ${source} does not name member ${row.member.id}` : `no ${source} names it`;
    return unknown(detail, controller.mend);
  });
  const strays = current.filter((record) => record.id && !record.leaving && !claimed.includes(record));
  const fix = `If a member has just left, run again in a moment. If not, and that machine is gone, delete its ${source}.`;
  const detail = `its ${source} matches no member`;
  const absent = { up: false, dead: false, leader: false };
  return [
    ...judged,
    ...strays.map((record): Row => ({ name: record.name, record, verdict: 'unknown', detail, fix, ...absent })),
  ];
}

function namedLike(row: Row, records: MemberRecord[]): MemberRecord | undefined {
  return records.find((record) => record.name === (row.host?.vars.etcd_member_name ?? row.name));
}

/** With no look at the disks, the record's address is what tells a member that has moved. */
function judgeHostless(row: Row, source: string): Row {
  const { host, machine, member, record } = row;
  if (!host?.wanted || machine?.unreachable) return row;
  const is = ([verdict, detail]: Judgement, fix?: string): Row => ({ ...row, verdict, detail, fix });
  const rename = `Name each host as its ${source} is named, or set etcd_member_name to that name.`;
  if (!record?.address) return is(['unknown', `no ${source} of that name has an address`], rename);
  const { name, address } = record;
  if (host.vars.etcd_ip && host.vars.etcd_ip !== address) {
    const fix = `Correct etcd_ip, or wait until the ${source} reports its new address.`;
    return is(['unknown', `etcd_ip is ${host.vars.etcd_ip}, but its ${source} is at ${address}`], fix);
  }
  if (!member) return is(['new', '']);
  if (member.name !== name && member.name !== '')
    return is(
      ['unknown', `member ${member.name} is listed at its address`],
      'Give each machine an address of its own.',
    );
  if (!member.peerUrls.some((url) => hostOf(url) === address)) {
    if (row.dead) return is(['moved', `its ${source} is now at ${address}`]);
    const fix = `Find out what listens at ${member.peerUrls.join(', ')}, and stop it if it is a copy of this machine.`;
    return is(['unknown', `its ${source} is at ${address}, but the member is not shown to be dead`], fix);
  }
  if (!hasVoted(member)) return is(['joining', row.member?.name ? 'a learner' : 'added, but never started']);
  return row.up ? is(['healthy', '']) : is(['unresponsive', machine?.etcd?.silence?.message ?? 'it does not serve']);
}

/** For showing the sources side by side. */
export function recordText({ silence }: ControllerFacts, record: MemberRecord | undefined): string {
  if (!record) return silence ? 'cannot be read' : 'none';
  const { name, id, address, left, leaving } = record;
  const said = [id && `member ${id}`, address && `at ${address}`, left ? 'has left' : leaving && 'asked to leave'];
  return `${name}: ${said.filter(Boolean).join(', ') || 'empty status'}`;
}
