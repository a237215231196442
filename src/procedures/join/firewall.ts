import type { Blueprint } from '../../model/cluster/blueprint.js';
import type { HostRow } from '../../model/cluster/cluster.js';
import { openingsFor } from '../../model/cluster/openings.js';
import { peerUrlsOf } from '../../model/facts/settings.js';
import { openPorts } from '../../steps/open-ports.js';
import type { Draft } from '../draft.js';

/** Gives a joiner's firewalld or ufw the ports of etcd that its model has open. */
export function openFirewall(draft: Draft, { name: host, machine }: HostRow, blueprint: Blueprint): void {
  const openings = openingsFor(machine, blueprint);
  if (!machine.firewall || openings.length === 0) return;
  const params = { host, from: blueprint.template.name, firewall: machine.firewall.kind, openings };
  draft.add(openPorts, { ...params, peerUrls: peerUrlsOf(blueprint.settings) }, 'its peers and clients must reach it');
}
