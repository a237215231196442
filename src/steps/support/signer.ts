// Getting a certificate from etcd_sign_command, and refusing one that would not work.

import type { Cluster } from '../../model/cluster/cluster.js';
import { Refusal } from '../../model/errors.js';
import type { CertInfo } from '../../model/facts/certificate.js';
import { present } from '../../model/facts/facts.js';
import { caChange } from '../../model/tls/ca-change.js';
import { certsIn, daemons, loaded } from '../../model/tls/daemons.js';
import type { Request } from '../../model/tls/leaves.js';
import { caName, DAY_MS } from '../../model/tls/trust.js';
import { unique } from '../../model/words.js';
import { describeCertificate, splitPem } from '../../pki/inspect.js';
import { type Authority, createRequest } from '../../pki/issue.js';
import { chainAbove, differenceFrom, refusalInHandshake } from '../../pki/verify.js';
import { logTail } from '../../platforms/mask.js';
import { runSigner, TIMED_OUT } from '../../remote/sign-command.js';

const SIGN_SECONDS = 60;
/** A host's clock is known only to within a few seconds. */
const CLOCK_SLACK_MS = 5000;

export interface Wanted {
  /** Whose it is, for messages and for the command. */
  holder: string;
  request: Request;
  days: number;
  /** With fewer days left than this, the next plan would renew it again. */
  renewDays?: number;
  /** The CA that the plan has reckoned with. */
  ca: string;
  /** That CA's certificate. Unset where the first answer is to show which CA it is. */
  caPem: string | undefined;
}

/** The certificate, with the intermediates that must go along, and the CA that signed it. */
export async function signByCommand(cluster: Cluster, wanted: Wanted): Promise<Authority & { issuer: string }> {
  const { request } = wanted;
  const { csr, key } = await createRequest(request);
  const [leafPem, ...sentAlong] = await askSigner(cluster, wanted, csr);
  const leaf = describeCertificate(leafPem);
  const wrong = (fault: string, fix: string): Refusal =>
    new Refusal(`etcd_sign_command gave ${wanted.holder} a certificate that ${fault}. Nothing was changed.`, fix);

  const difference = differenceFrom(request, key, leaf);
  if (difference)
    throw wrong(difference, 'Have the CA sign the request as it is: its key, common name, names and usages.');
  const known = unique([wanted.caPem, ...Object.values(cluster.facts.certificates).map(({ pem }) => pem)]);
  const chain = chainAbove(leafPem, [...sentAlong, ...known]);
  const [issuer] = chain;
  if (!issuer && !wanted.caPem) {
    const fix = "Have it print the CA's certificate after the new one, or name that in etcd_ca_file.";
    throw wrong(`comes without the certificate of its CA, ${leaf.issuer}`, fix);
  }
  if (!issuer || !isAsGoodAsPlanned(cluster, wanted, chain)) {
    const fix = `Have it print any intermediate CA after the certificate. To move the cluster to that CA: quorate apply redeploy-ca -e etcd_ca_file=FILE`;
    const namesake = leaf.issuer === cluster.facts.certificates[wanted.ca]?.subject;
    const planned = caName(cluster, wanted.ca);
    const relation = namesake ? `has the name of ${planned}, but another key` : `does not lead to ${planned}`;
    throw wrong(`is from ${leaf.issuer}, which ${relation}`, fix);
  }
  const [badDates, mendDates] = faultOfDates(cluster, wanted, leaf, describeCertificate(issuer)) ?? [];
  if (badDates && mendDates) throw wrong(badDates, mendDates);

  const intermediates = chain.filter((pem) => !isRoot(describeCertificate(pem)));
  const pair = { cert: [leafPem, ...intermediates].join(''), key };
  const refusal = await refusalInHandshake(pair, chain.join(''), request);
  if (refusal)
    throw wrong(`TLS refuses (${refusal})`, 'Check the dates, constraints and usages of the CAs in its chain.');
  return { ...pair, issuer };
}

/** The certificates that the command printed. Its standard output is never shown, as it might hold a key. */
async function askSigner(
  { desired }: Cluster,
  { holder, request, days }: Wanted,
  csr: string,
): Promise<[string, ...string[]]> {
  const { etcd_sign_command: command, etcd_sign_timeout: seconds = SIGN_SECONDS } = desired.vars;
  const env = {
    QUORATE_HOST: holder,
    QUORATE_COMMON_NAME: request.commonName,
    QUORATE_DNS_NAMES: request.dnsNames.join(),
    QUORATE_IP_ADDRESSES: request.ips.join(),
    QUORATE_USAGES: (['serverAuth', 'clientAuth'] as const).filter((usage) => request[usage]).join(),
    QUORATE_DAYS: String(days),
  };
  const { ending, stdout, stderr } = await runSigner(present(command, 'etcd_sign_command'), csr, env, seconds * 1000);
  const said = stderr.trim() ? `\n${logTail(stderr.replace(/^\s+/gm, '')).replace(/^/gm, '    ')}` : '';
  const failure = (what: string, fix: string): Refusal =>
    new Refusal(`etcd_sign_command ${what} for ${holder}. Nothing was changed.${said}`, fix);
  if (ending === TIMED_OUT) {
    const fix =
      'Check that the CA can be reached, and that the command asks no question. If it only needs longer, raise etcd_sign_timeout.';
    throw failure(`gave no answer in ${seconds} s`, fix);
  }
  if (ending !== 0)
    throw failure(
      `failed (${typeof ending === 'number' ? 'exit ' : ''}${ending})`,
      'Mend the command or what it reports, then run again.',
    );
  const [first, ...rest] = splitPem(stdout);
  if (first && [first, ...rest].every(isCertificate)) return [first, ...rest];
  throw failure('printed no PEM certificate', 'It must print the certificate, and then any chain, on standard output.');
}

function isCertificate(pem: string): boolean {
  try {
    return Boolean(describeCertificate(pem));
  } catch {
    return false;
  }
}

function isRoot({ subject, issuer }: CertInfo): boolean {
  return subject === issuer;
}

/**
 * A company may have replaced its intermediate since the members got their certificates. That is fine as long as
 * everyone who would accept the planned CA accepts this chain too.
 */
function isAsGoodAsPlanned(cluster: Cluster, { ca, caPem }: Wanted, chain: string[]): boolean {
  const actual = chain.map((pem) => describeCertificate(pem).fingerprint);
  if (!caPem || actual.includes(describeCertificate(caPem).fingerprint)) return true;
  if (ca === caChange(cluster)?.incoming) return false;
  const planned = [ca, ...(cluster.facts.certificates[ca]?.signedBy ?? [])];
  const judges = daemons(cluster)
    .flatMap((daemon) => daemon.trustFiles.flatMap((file) => [certsIn(daemon.machine, file), loaded(daemon, file)]))
    .filter((trusted) => trusted.some((each) => planned.includes(each)));
  return judges.length > 0 && judges.every((trusted) => trusted.some((each) => actual.includes(each)));
}

function faultOfDates(
  { facts }: Cluster,
  { ca, renewDays = 0 }: Wanted,
  leaf: CertInfo,
  issuer: CertInfo,
): [string, string] | undefined {
  const endsWithCa = issuer.notAfter < leaf.notAfter;
  const end = endsWithCa ? issuer.notAfter : leaf.notAfter;
  const how = endsWithCa ? ` with its CA ${issuer.commonName}` : '';
  const left = (Date.parse(end) - Date.now()) / DAY_MS;
  if (left <= 0) {
    const fix = endsWithCa ? 'Have the command sign with a valid CA.' : "Compare the CA's clock with this machine's.";
    return [`expired on ${end}${how}`, fix];
  }
  const early = (skew = 0): boolean => Date.parse(leaf.notBefore) > Date.now() + skew * 1000 + CLOCK_SLACK_MS;
  const behind = early() ? 'this machine' : facts.hosts.find(({ clockSkew }) => early(clockSkew))?.name;
  if (behind)
    return [
      `is not valid before ${leaf.notBefore}, by the clock of ${behind}`,
      'Set the clocks, or have the CA backdate its certificates.',
    ];
  // No certificate could last longer than its CA does, so no plan would renew this one.
  const caLeft = (Date.parse(facts.certificates[ca]?.notAfter ?? end) - Date.now()) / DAY_MS;
  if (left >= renewDays || caLeft <= left + 1) return undefined;
  const longer = endsWithCa ? 'Have the command sign with a CA that lasts' : 'Have the CA sign for';
  const fix = `${longer} longer than ${renewDays} days, or set etcd_renew_days to ${Math.floor(left / 2)}.`;
  return [`expires on ${end.slice(0, 10)}${how}, so it would be due for renewal at once`, fix];
}
