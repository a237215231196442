import { withinReach } from '../../model/checks/health.js';
import type { Cluster } from '../../model/cluster/cluster.js';
import { rowOf } from '../../model/cluster/cluster.js';
import { wantedEndpoints } from '../../model/cluster/endpoints.js';
import { intents } from '../../model/cluster/intents.js';
import { hostFacts, present } from '../../model/facts/facts.js';
import type { IntentOf } from '../../model/facts/intent.js';
import { warning } from '../../model/plan.js';
import { clientDaemons, expectedMasters, modelMaster } from '../../model/tls/daemons.js';
import { listed, unique } from '../../model/words.js';
import { copyFiles } from '../../steps/copy-files.js';
import { editClient } from '../../steps/edit-client.js';
import { installMaster } from '../../steps/install-master.js';
import type { Command } from '../../steps/run-command.js';
import { runCommand } from '../../steps/run-command.js';
import { supplyCaDirectory } from '../certificates/ca-directory.js';
import { supplyCertificates } from '../certificates/leaves.js';
import type { Draft, Scope } from '../draft.js';
import { clear, record } from '../intents.js';
import type { Procedure } from '../procedure.js';

/** The run of a platform's own installer. One that fails midway may leave what looks like a master. */
export const masterInstallation: Procedure<IntentOf<'master-install'>> = {
  kind: 'master-install',
  fields: () => ({ host: 'text' }),
  title: ({ host }) => `the installation of a master on ${host}`,
  // It is begun and closed by one role, which has the installer's time limit.
  finish() {},

  abandon(draft, intent) {
    const fix = `Finish or undo the installation on ${intent.host} by hand. quorate takes any master there to be whole.`;
    draft.report(warning('master-install', intent.host, 'Its installer did not finish, and is not run again', fix));
    clear(draft, intent, 'the installation is called off');
  },
};

/** Seconds. */
const INSTALL_TIMEOUT = 3600;

/** OpenShift 3.11 runs a master's etcd in a static pod, and it is the master's installer that sets the kubelet up. */
export function needsInstallerFirst(cluster: Cluster, name: string): boolean {
  const { host, machine } = rowOf(cluster, name);
  const lacksKubelet = machine.kubelet !== undefined && machine.kubelet !== 'running';
  return (
    host.newMaster && host.vars.master_install_command !== undefined && lacksKubelet && machine.clients.length === 0
  );
}

/** Runs the installer for each host in `new_masters`, then gives it its certificate and URLs. */
export function installMasters(draft: Draft, { hosts }: Scope, timeout = INSTALL_TIMEOUT): void {
  for (const { name: host, newMaster, vars } of draft.cluster.desired.hosts) {
    if (!hosts.includes(host) || vars.etcd_maintenance) continue;
    const machine = hostFacts(draft.cluster.facts, host);
    const run = newMaster && vars.master_install_command;
    const unfinished = intents(draft.cluster, 'master-install').some((intent) => intent.host === host);
    const reason = unfinished ? 'its installer did not finish' : 'it is in new_masters, and has no master';
    if (newMaster && machine.unreachable) draft.report(...withinReach(machine));
    else if (run && (unfinished || machine.clients.length === 0))
      install(draft, { host, run, on: vars.master_install_on ?? 'host', timeout }, reason);
    else if (newMaster && machine.clients.length === 0) sayWhatIsLeft(draft, host);
    clear(draft, { kind: 'master-install', host }, 'the installer is no longer asked for');
  }
}

function install(draft: Draft, command: Command, reason: string): void {
  const { host } = command;
  const model = modelMaster(draft.cluster);
  const intent = { kind: 'master-install', host } as const;
  supplyCaDirectory(draft);
  record(draft, intent, [host], reason);
  if (model)
    draft.add(installMaster, { ...command, like: { host: model.machine.name, client: model.service } }, reason);
  else draft.add(runCommand, command, reason);
  clear(draft, intent, 'the installer has finished');
  if (!model?.client) {
    draft.report(
      warning(
        'join-postponed',
        host,
        'No other master shows what the installer will leave',
        'Apply, then run again to give it its certificate and URLs.',
      ),
    );
    return;
  }
  // What the installer leaves is not known yet, so all three are written whatever it is.
  const files = unique([model.client.caFile]).map((path): [string, string] => [path, path]);
  if (files.length > 0) draft.add(copyFiles, { host, from: model.machine.name, files }, "the members' CA");
  const daemon = present(
    clientDaemons(draft.cluster).find(({ machine }) => machine.name === host),
    `master on ${host}`,
  );
  supplyCertificates(draft, daemon, () => 'it is a new master', false);
  const endpoints = wantedEndpoints(draft.cluster, daemon.machine, present(daemon.client, 'client'));
  draft.add(editClient, { host, client: daemon.service, change: { endpoints } }, 'it is a new master');
}

function sayWhatIsLeft(draft: Draft, host: string): void {
  const { machine, client } = expectedMasters(draft.cluster).find((daemon) => daemon.machine.name === host) ?? {};
  const files = unique([client?.caFile, client?.certFile, client?.keyFile]);
  const left =
    machine && client
      ? `Install the master there, with ${listed(wantedEndpoints(draft.cluster, machine, client))} as the etcd URLs in ${client.file}${files.length > 0 ? `, keeping ${listed(files)}` : ''}.`
      : 'Install the master there.';
  const fix = `${left} Then run quorate again. Or set master_install_command, and quorate runs the installer.`;
  draft.report(
    warning(
      'master-install',
      host,
      'It is in new_masters, but has no master, and master_install_command is not set',
      fix,
    ),
  );
}
