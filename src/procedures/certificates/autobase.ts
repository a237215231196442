import { caKeyPlace } from '../../model/checks/next-run.js';
import { caChange } from '../../model/tls/ca-change.js';
import { ETCD } from '../../model/tls/daemons.js';
import { donorFor, lacking, sharers } from '../../model/tls/shared-certificate.js';
import { signerFor } from '../../model/tls/trust.js';
import { listed, unique } from '../../model/words.js';
import { storeCa } from '../../steps/store-ca.js';
import type { Draft } from '../draft.js';
import { canSign, issue, renewDays } from './issue.js';

/** Gives every member a certificate with these addresses, where autobase would copy one member's to the others. */
export function nameEveryMember(draft: Draft, addresses: string[]): void {
  for (const { row, need: own } of sharers(draft.cluster)) {
    const { cluster } = draft;
    const missing = lacking(cluster, row, own, addresses);
    const need = { ...own, hosts: unique([...own.hosts, ...addresses]) };
    // This alone is no reason for a new CA.
    if (missing.length > 0 && (canSign(cluster, need) || donorFor(cluster, row.name, need, renewDays(cluster))))
      issue(draft, row.name, ETCD, [need], `autobase shares one certificate, and this one lacks ${listed(missing)}`);
  }
}

/** autobase signs on its first host, and makes a new CA if the key is not there. */
export function keepCaKeyOnFirstHost(draft: Draft): void {
  const { cluster } = draft;
  const place = caKeyPlace(cluster);
  const ca = signerFor(cluster, 'server')?.fingerprint;
  if (!place || !ca || caChange(cluster) || cluster.desired.vars.etcd_ca_hosts?.includes(place.host) === false) return;
  const keys = cluster.facts.caKeys.filter((key) => key.ca === ca);
  // A key that the operator keeps off the hosts stays off them.
  if (
    keys.some(({ host }) => host !== null) &&
    !keys.some(({ host, path }) => host === place.host && path === place.path)
  )
    draft.add(storeCa, { host: place.host, ca, paths: { key: place.path } }, 'autobase signs on its first host');
}
