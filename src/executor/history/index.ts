import { QuorateError } from '../../model/errors.js';
import { type DesiredHost, isEtcdHost } from '../../model/facts/desired.js';
import { underMaintenance } from '../../model/facts/facts.js';
import { namedUnit } from '../../model/facts/named-unit.js';
import { type Finding, warning } from '../../model/plan.js';
import { must } from '../../remote/commands.js';
import type { Fleet } from '../../remote/fleet.js';
import { sh } from '../../remote/quote.js';
import { type Options, Session } from '../session.js';
import { HISTORY_DIR, KEPT_RECORDS, RECORD_BYTES, type RunRecord, readRecord } from './record.js';

/** The JSON of `quorate history`. */
export interface History {
  /** The oldest first. `recordedOn` are the hosts that have the run. */
  runs: (RunRecord & { recordedOn: string[] })[];
  /** Hosts and records that could not be read. */
  findings: Finding[];
}

export interface HostHistory {
  host: string;
  /** Absent if the host could not be read. */
  records?: RunRecord[];
  findings: Finding[];
}

/** Who applied what and when, as the hosts recorded it. It needs no etcd to run, changes nothing, and takes no lock. */
export function history(options: Options = {}): Promise<History> {
  return Session.with({ ...options, facts: undefined }, async ({ desired, fleet }) => {
    if (desired.vars.openshift_kubeconfig_path) {
      throw new QuorateError(
        'On OpenShift 4, quorate logs in to no host, so the hosts keep no history',
        'See the run logs in ~/.local/state/quorate/runs on the machines from which quorate was run.',
      );
    }
    const hosts = await Promise.all(desired.hosts.filter(isEtcdHost).map((host) => readHost(fleet, host)));
    const [first] = hosts.flatMap(({ findings }) => findings);
    if (first && hosts.every(({ records }) => !records))
      throw new QuorateError(`No host could be asked for its history. ${first.message}`, first.fix);
    return merged(hosts);
  });
}

async function readHost(fleet: Fleet, { name, vars }: DesiredHost): Promise<HostHistory> {
  const unread = ({ message, fix }: { message: string; fix: string }): HostHistory => ({
    host: name,
    findings: [warning('host-unreachable', name, message, fix)],
  });
  if (vars.etcd_maintenance) return unread(underMaintenance(name));
  try {
    const found = recordsIn(name, await must(await fleet.shell(name), `read ${HISTORY_DIR}`, listScript()));
    const isOthers = (record: RunRecord): boolean =>
      vars.etcd_unit !== undefined &&
      record.namedUnit !== undefined &&
      record.namedUnit !== (namedUnit(vars.etcd_unit) ?? null);
    return { ...found, records: found.records?.filter((record) => !isOthers(record)) };
  } catch (error) {
    if (error instanceof QuorateError) return unread(error);
    throw error;
  }
}

/** Prints a line for each of the latest records: its file's name, a space and its content. */
export function listScript(dir = HISTORY_DIR): string {
  return sh`[ -d ${dir} ] || exit 0
cd ${dir} || exit
ls -t | grep -E '^[0-9A-Za-z.-]+[.]json$' | head -n ${KEPT_RECORDS} | while read -r name; do
  printf '%s ' "$name"; [ ! -f "$name" ] || head -c ${RECORD_BYTES} -- "$name" | tr -d '\\n'; echo
done`;
}

export function recordsIn(host: string, listing: string): HostHistory {
  const records: RunRecord[] = [];
  const findings: Finding[] = [];
  for (const [, file, text = ''] of listing.matchAll(/(?<=^|\n)(\S+) ([^\n]*)/g)) {
    const record = readRecord(text);
    if ('id' in record) records.push(record);
    else {
      const message = `${HISTORY_DIR}/${file} cannot be read: ${record.problem}`;
      const fix = 'Read it with a later release if one wrote it. Otherwise delete it: no run depends on it.';
      findings.push(warning('history-damaged', host, message, fix));
    }
  }
  return { host, records, findings };
}

/** Each run once. A host that went away during a run has only its start, so a record of the end wins. */
export function merged(hosts: HostHistory[]): History {
  const runs = new Map<string, History['runs'][number]>();
  for (const { host, records = [] } of hosts) {
    for (const record of records) {
      const known = runs.get(record.id);
      runs.set(record.id, { ...(known?.ended ? known : record), recordedOn: [...(known?.recordedOn ?? []), host] });
    }
  }
  return {
    runs: [...runs.values()].sort((a, b) => Date.parse(a.started) - Date.parse(b.started)),
    findings: hosts.flatMap(({ findings }) => findings),
  };
}
