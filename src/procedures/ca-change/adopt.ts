// Giving a cluster the company's CA, where quorate would otherwise make one.

import type { Cluster } from '../../model/cluster/cluster.js';
import { type Facts, hostFacts } from '../../model/facts/facts.js';
import { adoptedCaPath } from '../../model/facts/intent.js';
import { blocker, type Finding, warning } from '../../model/plan.js';
import { casOnFile } from '../../model/tls/ca-change.js';
import { adoptedCas, givenCas } from '../../model/tls/company-ca.js';
import { clientDaemons, daemonName, daemons, leafAt } from '../../model/tls/daemons.js';
import { daysLeft, inDate, issuers } from '../../model/tls/trust.js';
import { listed } from '../../model/words.js';
import { type AdoptCa, adoptCa } from '../../steps/adopt-ca.js';
import { plannedCa } from '../../steps/create-ca.js';
import { storeCa } from '../../steps/store-ca.js';
import { renewDays } from '../certificates/issue.js';
import type { Draft } from '../draft.js';

export const MOVE_TO_GIVEN_CA = 'quorate apply redeploy-ca -e etcd_ca_file=FILE';

export const TAKE_NEXT_COMPANY_CA = `Move to its successor: ${MOVE_TO_GIVEN_CA}
    If the members trust a root above both, a renewal will do: quorate apply redeploy-certificates`;

/** Whether every member and client already has its certificates from the CAs of etcd_ca_file, and trusts just those of their chain. */
export function isOnGivenCa(cluster: Cluster): boolean {
  const given = givenCas(cluster.facts);
  const [signer] = given;
  const leftOut = issuers(cluster).filter((ca) => !given.includes(ca));
  return (
    signer !== undefined &&
    daemons(cluster).every(
      (daemon) =>
        (daemon.trustFiles.length === 0 || given.every((ca) => casOnFile(daemon).includes(ca))) &&
        !leftOut.some((ca) => casOnFile(daemon).includes(ca)) &&
        daemon.leaves.every(({ cert }) => leafAt(cluster.facts, daemon.machine, cert)?.signedBy.includes(signer)),
    )
  );
}

/** Why the CA cannot be adopted. `mayLearn` is for a cluster with no CA yet, where the signer's answer can stand in for the file. */
export function objectionsToAdoption(cluster: Cluster, mayLearn: boolean): Finding[] {
  const { desired, facts } = cluster;
  const refuse = (message: string, fix: string): Finding[] => [blocker('ca-file', null, message, fix)];
  const file = facts.operator?.ca;
  if (file?.problem)
    return refuse(
      `etcd_ca_file ${file.path} ${file.problem}`,
      "Name a PEM file on this machine with the CA's certificate. If the variable is an installer's own, unset it: -e etcd_ca_file=",
    );
  if (!file && desired.vars.etcd_ca_file)
    return refuse(
      'These facts were gathered without etcd_ca_file',
      'Gather them again with it: quorate facts -e etcd_ca_file=FILE',
    );
  const openSslClients = clientDaemons(cluster).filter(({ client }) => client?.platform === 'patroni');
  if (!file && (!mayLearn || openSslClients.length > 0)) {
    const fix = 'Name the certificate of the CA that it signs with: -e etcd_ca_file=FILE';
    return refuse('etcd_sign_command is set, so quorate makes no CA of its own', fix);
  }
  if (!file) return [];

  const cas = file.certs.flatMap((ca) => facts.certificates[ca] ?? []);
  const unfit = cas.find((ca) => !inDate(facts, ca) || ca.notBefore > facts.now);
  if (unfit) {
    const message = `The CA ${unfit.commonName} in etcd_ca_file is valid only from ${unfit.notBefore} to ${unfit.notAfter}`;
    return refuse(message, 'Name a CA that is valid now.');
  }
  if (openSslClients.length > 0 && !hasRoot(facts)) {
    const message = `etcd_ca_file holds no root CA, and ${listed(openSslClients.map(daemonName))} would trust no intermediate without its root`;
    return refuse(message, 'Add the root certificate to that file.');
  }
  if (desired.vars.etcd_sign_command || facts.caKeys.some(({ ca }) => ca === file.certs[0])) return [];
  const keyFile = desired.vars.etcd_ca_key_file;
  const message = keyFile
    ? `etcd_ca_key_file ${keyFile} is not the key of a CA in etcd_ca_file`
    : 'Nothing can sign for the CA in etcd_ca_file';
  const fix = "Set etcd_ca_key_file to that CA's key, or set etcd_sign_command.";
  return [blocker(keyFile ? 'ca-key-wrong' : 'ca-key-missing', null, message, fix)];
}

/** Which TLS library a client that the operator has described uses is not known. */
function mayNeedRoot(cluster: Cluster): Finding[] {
  const declared = clientDaemons(cluster).filter(({ client }) => client?.platform === 'declared');
  if (declared.length === 0 || hasRoot(cluster.facts)) return [];
  const message = `No root CA is to be trusted. If ${listed(declared.map(daemonName))} uses OpenSSL, it will refuse the members`;
  const fix = 'Programs in Go need no root. For any other, add the root certificate to etcd_ca_file.';
  return [warning('ca-file', null, message, fix)];
}

function endsSoon(cluster: Cluster): Finding[] {
  const { facts } = cluster;
  const fix = 'No certificate works beyond that day. Name a CA that lasts longer, or move again before then.';
  return givenCas(facts)
    .flatMap((ca) => facts.certificates[ca] ?? [])
    .filter((ca) => daysLeft(facts, ca) < renewDays(cluster))
    .map(({ commonName, notAfter }) =>
      warning('ca-expiry', null, `The CA ${commonName} in etcd_ca_file expires on ${notAfter.slice(0, 10)}`, fix),
    );
}

function hasRoot(facts: Facts): boolean {
  return givenCas(facts).some((ca) => facts.certificates[ca]?.subject === facts.certificates[ca]?.issuer);
}

/**
 * Notes the CA on these hosts, and gives the CAs to trust, the signing one first. Its key goes only to the hosts that
 * etcd_ca_hosts names, as a company's key is not for quorate to spread.
 */
export function adoptCompanyCa(
  draft: Draft,
  name: string,
  hosts: string[],
  mayLearn: boolean,
  grounds: Pick<AdoptCa, 'needed'> = {},
): string[] | undefined {
  const earlier = adoptedCas(draft.cluster.facts, name);
  if (!earlier && draft.report(...objectionsToAdoption(draft.cluster, mayLearn))) return undefined;
  const given = givenCas(draft.cluster.facts);
  if (!earlier) draft.report(...mayNeedRoot(draft.cluster), ...endsSoon(draft.cluster));
  const cas = earlier ?? (given.length > 0 ? given : [plannedCa(name)]);
  for (const host of hosts) {
    if (!hostFacts(draft.cluster.facts, host).pki[adoptedCaPath(name)])
      draft.add(adoptCa, { host, name, cas, ...grounds }, 'so that any later run knows which CA is meant');
  }
  const keys = draft.cluster.facts.caKeys.filter(({ ca }) => ca === cas[0]);
  for (const host of hosts.filter((each) => draft.cluster.desired.vars.etcd_ca_hosts?.includes(each))) {
    if (keys[0] && !keys.some((key) => key.host === host))
      draft.add(storeCa, { host, ca: keys[0].ca }, 'etcd_ca_hosts names it');
  }
  return cas;
}
