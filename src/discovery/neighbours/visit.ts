// A first short visit to a host, which tells what to call it and which of its etcds is meant.

import type { Connection } from '../../model/connection.js';
import type { HostVars } from '../../model/facts/desired.js';
import type { Member } from '../../model/facts/facts.js';
import { peerUrlsOf } from '../../model/facts/settings.js';
import { sameUrls } from '../../model/facts/urls.js';
import { type EtcdProcess, etcdProcesses, PROCESS_SURVEY } from '../../platforms/processes.js';
import { Survey } from '../../platforms/survey.js';
import { type ConnectOptions, connect } from '../../remote/connect.js';
import { ConnectError } from '../../remote/errors.js';
import { advertisedBy, waysTo } from './addresses.js';

/** Variables that are true of one host, and so are not passed on to the hosts that are found. */
export const PERSONAL = ['ansible_host', 'etcd_member_name', 'etcd_ip', 'etcd_client_ip', 'etcd_hostname'];

export interface Visit {
  connection: Connection;
  hostname: string;
  processes: EtcdProcess[];
}

export async function visit(connection: Connection, options: ConnectOptions): Promise<Visit> {
  const shell = await connect(connection, options);
  try {
    const survey = new Survey(shell);
    await survey.ask('say hostname; uname -n', PROCESS_SURVEY);
    return { connection, hostname: survey.text('hostname').trim(), processes: etcdProcesses(survey) };
  } finally {
    shell.close();
  }
}

/** Tries each way to a member's host in turn, with the settings that worked for `first`. */
export async function visitMember(member: Member, first: Connection, options: ConnectOptions): Promise<Visit> {
  const failures: ConnectError[] = [];
  const silent: string[] = [];
  for (const { address, ips } of await waysTo(member, first)) {
    // A dead host costs one timeout, however many names it has.
    if (ips.length > 0 && ips.every((ip) => silent.includes(ip))) continue;
    try {
      return await visit({ ...first, name: address, address }, options);
    } catch (error) {
      if (!(error instanceof ConnectError)) throw error;
      failures.push(error);
      if (error.kind === 'network') silent.push(...ips);
    }
  }
  const urls = member.peerUrls.join(', ');
  throw (
    failures.find(({ kind }) => kind !== 'network') ??
    failures[0] ??
    new ConnectError(
      'network',
      advertisedBy(member).length > 0 ? `${urls} cannot be reached` : `${urls} names no host`,
      'Find its host, and name that to quorate discover too.',
    )
  );
}

export function processOf({ processes }: Visit, member: Member): EtcdProcess | undefined {
  return processes.find(
    ({ settings }) => settings.name === member.name && sameUrls(peerUrlsOf(settings), member.peerUrls),
  );
}

/** What an inventory must say of a host that runs several etcds, so that this member is the one meant. */
export function varsToTellApart(host: Visit, member: Member): HostVars {
  const own = processOf(host, member);
  if (!own || host.processes.length < 2) return {};
  // Containers all run under the unit of their runtime, which says nothing of any one of them.
  const hasOwnUnit = own.unit?.includes('etcd') && host.processes.filter(({ unit }) => unit === own.unit).length === 1;
  return { etcd_member_name: member.name, ...(hasOwnUnit && { etcd_unit: own.unit }) };
}
