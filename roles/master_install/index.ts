import { withinReach } from '../../src/model/checks/health.js';
import { wantedEndpoints } from '../../src/model/cluster/endpoints.js';
import { hostFacts, present } from '../../src/model/facts/facts.js';
import { warning } from '../../src/model/plan.js';
import { clientParties, expectedMasters, modelMaster } from '../../src/model/tls/parties.js';
import { listed, unique } from '../../src/model/words.js';
import { equip } from '../../src/procedures/certificates/leaves.js';
import { clear, record } from '../../src/procedures/intents.js';
import { copyFiles } from '../../src/steps/copy-files.js';
import { editClient } from '../../src/steps/edit-client.js';
import { installMaster } from '../../src/steps/install-master.js';
import { type Command, runCommand } from '../../src/steps/run-command.js';
import type { Draft, Role } from '../role.js';

/** Runs the platform's installer for each host in `new_masters`, then gives it its certificate and URLs. */
export const masterInstall: Role<{ timeout: number }> = {
  name: 'master_install',
  variables: { timeout: { type: 'integer', minimum: 1, maximum: 86400 } },

  plan(draft, { vars: { timeout }, hosts }) {
    for (const { name: host, newMaster, vars } of draft.cluster.desired.hosts) {
      if (!hosts.includes(host) || vars.etcd_maintenance) continue;
      const site = hostFacts(draft.cluster.facts, host);
      const { unreachable, clients, intents } = site;
      const run = newMaster && vars.master_install_command;
      const unfinished = intents.some(({ kind }) => kind === 'master-install');
      const reason = unfinished ? 'its installer did not finish' : 'it is in new_masters, and has no master';
      if (newMaster && unreachable) draft.report(...withinReach(site));
      else if (run && (unfinished || clients.length === 0))
        install(draft, { host, run, on: vars.master_install_on ?? 'host', timeout }, reason);
      else if (newMaster && clients.length === 0) sayWhatIsLeft(draft, host);
      clear(draft, { kind: 'master-install', host }, 'the installer is no longer asked for');
    }
  },
};

function install(draft: Draft, command: Command, reason: string): void {
  const { host } = command;
  const model = modelMaster(draft.cluster);
  // An installer that fails midway may leave what looks like a master.
  const intent = { kind: 'master-install', host } as const;
  record(draft, intent, [host], reason);
  if (model) draft.add(installMaster, { ...command, like: { host: model.site.name, client: model.service } }, reason);
  else draft.add(runCommand, command, reason);
  clear(draft, intent, 'the installer has finished');
  if (!model?.client) {
    draft.report(
      warning(
        host,
        'No other master shows what the installer will leave',
        'Apply, then run again to give it its certificate and URLs.',
      ),
    );
    return;
  }
  // What the installer leaves is not known yet, so all three are written whatever it is.
  const files = unique([model.client.caFile]).map((path): [string, string] => [path, path]);
  if (files.length > 0) draft.add(copyFiles, { host, from: model.site.name, files }, "the members' CA");
  const party = present(
    clientParties(draft.cluster).find(({ site }) => site.name === host),
    `master on ${host}`,
  );
  equip(draft, party, () => 'it is a new master', false);
  const endpoints = wantedEndpoints(draft.cluster, party.site, present(party.client, 'client'));
  draft.add(editClient, { host, client: party.service, change: { endpoints } }, 'it is a new master');
}

function sayWhatIsLeft(draft: Draft, host: string): void {
  const { site, client } = expectedMasters(draft.cluster).find((party) => party.site.name === host) ?? {};
  const files = unique([client?.caFile, client?.certFile, client?.keyFile]);
  const left =
    site && client
      ? `Install the master there, with ${listed(wantedEndpoints(draft.cluster, site, client))} as the etcd URLs in ${client.file}${files.length > 0 ? `, keeping ${listed(files)}` : ''}.`
      : 'Install the master there.';
  const fix = `${left} Then run quorate again. Or set master_install_command, and quorate runs the installer.`;
  draft.report(warning(host, 'It is in new_masters, but has no master, and master_install_command is not set', fix));
}
