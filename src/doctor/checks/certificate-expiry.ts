import type { Certificate, Facts } from '../../model/facts/facts.js';
import { makesNoCa } from '../../model/tls/company-ca.js';
import { daemons, leafAt } from '../../model/tls/daemons.js';
import { casInUse, daysLeft, keyHolders } from '../../model/tls/trust.js';
import { count, unique } from '../../model/words.js';
import { TAKE_NEXT_COMPANY_CA } from '../../procedures/ca-change/adopt.js';
import { renewDays } from '../../procedures/certificates/issue.js';
import { type Check, fixFor } from '../examination.js';
import type { DoctorFinding } from '../finding.js';

const CRITICAL_DAYS = 7;
/** A new CA has to reach every client, which takes more planning than a renewal. */
const CA_DAYS = 90;

export const certificateExpiry: Check = ({ cluster }) => {
  const { facts } = cluster;
  const leafDays = renewDays(cluster);
  const newCa = fixFor(
    cluster,
    'certificates',
    makesNoCa(cluster) ? TAKE_NEXT_COMPANY_CA : 'Replace the CA: quorate apply redeploy-ca --allow new-ca',
  );
  const dueCas = casInUse(cluster).filter((ca) => daysLeft(facts, ca) < CA_DAYS);
  const renew = fixFor(
    cluster,
    'certificates',
    keyHolders(cluster).length > 0 || cluster.desired.vars.etcd_sign_command
      ? 'Renew them: quorate apply'
      : "The CA's key was not found. Set etcd_ca_key_file, and renew them: quorate apply",
  );

  const ofCas = dueCas.map(
    (ca): DoctorFinding => ({
      code: 'ca-expiry',
      host: null,
      ...dated(facts, `The CA ${ca.commonName}`, ca.commonName, ca, CA_DAYS),
      fix: newCa,
    }),
  );
  const ofLeaves = daemons(cluster).flatMap(({ machine, leaves, service }): DoctorFinding[] => {
    const [soonest] = unique(leaves.map(({ cert }) => cert))
      .flatMap((path) => unique([leafAt(facts, machine, path)]).map((leaf) => ({ path, leaf })))
      .sort((a, b) => daysLeft(facts, a.leaf) - daysLeft(facts, b.leaf));
    if (!soonest || daysLeft(facts, soonest.leaf) >= leafDays) return [];
    const { path, leaf } = soonest;
    // No leaf outlives its CA.
    const endsWithCa = dueCas.some((ca) => leaf.signedBy.includes(ca.fingerprint) && daysLeft(facts, ca) < leafDays);
    const about = dated(facts, `A certificate of ${service}`, path, leaf, leafDays);
    return [{ code: 'certificate-expiry', host: machine.name, ...about, fix: endsWithCa ? newCa : renew }];
  });
  return [...ofCas, ...ofLeaves];
};

function dated(
  facts: Facts,
  subject: string,
  name: string,
  certificate: Certificate,
  thresholdDays: number,
): Pick<DoctorFinding, 'severity' | 'message' | 'evidence'> {
  const left = daysLeft(facts, certificate);
  const date = certificate.notAfter.slice(0, 10);
  const when = left > 0 ? `expires on ${date}, in ${count(Math.floor(left), 'day')}` : `expired on ${date}`;
  return {
    severity: left < CRITICAL_DAYS ? 'critical' : 'warning',
    message: left > 0 ? `${subject} expires soon` : `${subject} has expired, so new connections fail`,
    evidence: `${name} ${when} (threshold ${count(thresholdDays, 'day')})`,
  };
}
