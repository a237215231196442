// Faults of a member's TLS files that its answers do not show, as quorate asks it from its own host.

import { type Cluster, managedRows } from '../cluster/cluster.js';
import { clientUrlsOf, peerUrlsOf } from '../facts/settings.js';
import { hostOf, isSpecific } from '../facts/urls.js';
import { type Finding, warning } from '../plan.js';
import { leafAt, memberDaemon } from '../tls/daemons.js';
import { namesOf } from '../tls/leaves.js';
import { covers, signerFor } from '../tls/trust.js';
import { listed, unique } from '../words.js';

export function certificateFindings(cluster: Cluster): Finding[] {
  return [...staleTrust(cluster), ...missingNames(cluster)];
}

function missingNames(cluster: Cluster): Finding[] {
  // A member that has moved gets its certificate with its new address.
  const rows = managedRows(cluster).filter(({ verdict }) => !['moved', 'retired', 'joining'].includes(verdict));
  return rows.flatMap(({ name, machine }) => {
    const settings = machine.etcd?.settings ?? {};
    const { leaves } = memberDaemon(machine);
    return unique(leaves.map(({ cert }) => cert)).flatMap((cert) => {
      const uses = leaves.filter((leaf) => leaf.cert === cert).map(({ use }) => use);
      // Under discovery-srv, peers check one another for the domain in place of the host.
      const urls = [
        ...(uses.includes('server') ? clientUrlsOf(settings) : []),
        ...(uses.includes('peer') && !settings['discovery-srv'] ? peerUrlsOf(settings) : []),
      ];
      const leaf = leafAt(cluster.facts, machine, cert);
      // With no names at all, etcd skips its check of the caller.
      if (!leaf || namesOf(leaf).length === 0) return [];
      const hosts = unique(urls.filter((url) => url.startsWith('https')).map(hostOf)).filter(isSpecific);
      const missing = hosts.filter((host) => !covers(leaf, host));
      if (missing.length === 0) return [];
      const fix = signerFor(cluster, uses[0] ?? 'server')
        ? 'Issue one that does, which takes no restart: quorate apply'
        : 'Set etcd_ca_key_file and apply. If the key is lost: quorate apply --allow new-ca';
      return [
        warning(
          'certificate-names',
          name,
          `${cert} does not name ${listed(missing)}, so new connections to it there are refused`,
          fix,
        ),
      ];
    });
  });
}

function staleTrust(cluster: Cluster): Finding[] {
  return managedRows(cluster).flatMap(({ name, machine }) => {
    const { files, fitting } = machine.etcd?.staleTrust ?? {};
    if (!files) return [];
    const fix = fitting
      ? 'etcd reads its trusted CAs only at its start, so restart etcd there: quorate apply'
      : 'The file lacks the CA of its own certificates, so a restart would cut it off. Put that CA back, or see what else would mend it: quorate plan';
    return [
      warning(
        'trust-stale',
        name,
        `${listed(files)} has changed since etcd started, and it still trusts what was there before`,
        fix,
      ),
    ];
  });
}
