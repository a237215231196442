import type { Cluster } from '../model/cluster/cluster.js';
import { present } from '../model/facts/facts.js';
import { apiOnly } from './api-only/index.js';
import { direct } from './direct/index.js';
import { k0s } from './k0s/index.js';
import { openshift } from './openshift/index.js';
import type { Owner } from './owner.js';

export const OWNERS: Owner[] = [direct, k0s, openshift];

export function ownerOf(cluster: Cluster): Owner {
  const { controller } = cluster.facts;
  if (!controller) return apiOnly(cluster) ?? direct;
  return present(
    OWNERS.find(({ name }) => name === controller.platform),
    `controller ${controller.platform}`,
  );
}
