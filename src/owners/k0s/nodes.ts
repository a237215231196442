// The Node of a controller that is a worker too.

import type { Cluster, Row } from '../../model/cluster/cluster.js';
import { messageOf, QuorateError } from '../../model/errors.js';
import { canonicalHost } from '../../model/facts/urls.js';
import type { Fleet } from '../../remote/fleet.js';
import type { StepKind } from '../../steps/step.js';
import { kubectl, onAController } from './objects.js';
import { changeDetails, detailsOf, type NodeRecord } from './setup.js';

const DRAIN_SECONDS = 300;
const COLUMNS = String.raw`custom-columns=NAME:.metadata.name,ROLE:.metadata.labels.node\.k0sproject\.io/role,IPS:.status.addresses[*].address`;

interface NodeObject {
  spec?: { unschedulable?: boolean };
  status?: { conditions?: { type: string; status: string }[] };
}

/** Those that have a controller's label, or are named like a host or a member. */
export async function readNodes(cluster: Cluster, fleet: Fleet): Promise<NodeRecord[]> {
  const table = await kubectl(cluster, fleet, 'read the Nodes', 'get', 'nodes', '--no-headers', '-o', COLUMNS);
  const names = cluster.rows.flatMap(namesOf);
  return [...table.matchAll(/^(\S+) +(\S+) +(\S+)/gm)]
    .map(([, name = '', role, addresses = '']) => ({
      name,
      addresses: addresses.split(',').map(canonicalHost),
      controller: role === 'control-plane',
    }))
    .filter(({ name, controller }) => controller || names.includes(name));
}

function namesOf({ member, machine }: Row): string[] {
  return [member?.name, machine?.hostname].flatMap((name) => (name ? [name.toLowerCase()] : []));
}

/** By name, or else by address. A worker may have been given the address of a dead controller, so that takes the label. */
export function nodeOf(cluster: Cluster, row: Row): string | undefined {
  const { nodes } = detailsOf(cluster.facts);
  const others = cluster.rows.filter((other) => other.name !== row.name).flatMap(namesOf);
  const atItsAddress = ({ name, controller, addresses }: NodeRecord): boolean =>
    controller && !others.includes(name) && addresses.includes(row.record?.address ?? '');
  return (nodes.find(({ name }) => namesOf(row).includes(name)) ?? nodes.find(atItsAddress))?.name;
}

/** It comes before the leave, as in k0s's manual: once the member is gone, nothing shows that its Node is left. */
export const removeNode: StepKind<{ host: string | null; node: string }> = {
  kind: 'k0s-remove-node',
  sign: '-',
  guarded: true,
  describe: ({ node }) => `drain Node ${node} if it is ready, with its pods' emptyDir data, and delete it`,
  simulate: ({ node }, facts) =>
    changeDetails(facts, { nodes: detailsOf(facts).nodes.filter(({ name }) => name !== node) }),

  async run({ node }, { before, fleet, progress }) {
    const text = await kubectl(
      before,
      fleet,
      `read Node ${node}`,
      'get',
      'node',
      node,
      '--ignore-not-found',
      '-o',
      'json',
    );
    if (!text.trim()) return;
    const { spec, status }: NodeObject = JSON.parse(text);
    // Without a kubelet, evicted pods never end. Deleting the Node lets them go.
    if (status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True')) {
      progress('draining');
      const args = [
        'kubectl',
        'drain',
        node,
        '--ignore-daemonsets',
        '--delete-emptydir-data',
        `--timeout=${DRAIN_SECONDS}s`,
      ];
      try {
        await onAController(before, fleet, `drain Node ${node}`, () => args, {
          once: true,
          timeoutMs: 2 * DRAIN_SECONDS * 1000,
        });
      } catch (cause) {
        if (!spec?.unschedulable) await kubectl(before, fleet, `uncordon Node ${node}`, 'uncordon', node);
        const fix = `Its member was not touched. Move or delete the pods that are in the way, or drain ${node} yourself. Then run again.`;
        throw new QuorateError(messageOf(cause), fix, { cause });
      }
    }
    await kubectl(before, fleet, `delete Node ${node}`, 'delete', 'node', node, '--ignore-not-found');
  },
};
