import { localAccess } from '../model/cluster/access.js';
import { type Cluster, managedRows } from '../model/cluster/cluster.js';
import { QuorateError, Refusal } from '../model/errors.js';
import { likenessOf } from '../model/facts/certificate.js';
import type { Certificate, HostFacts } from '../model/facts/facts.js';
import { urlsOf } from '../model/facts/settings.js';
import { caChange } from '../model/tls/ca-change.js';
import { isBehindCommand } from '../model/tls/company-ca.js';
import { leafAt } from '../model/tls/daemons.js';
import { inDate, signerFor, trustedFor } from '../model/tls/trust.js';
import { unique } from '../model/words.js';
import { describeCertificate } from '../pki/inspect.js';
import type { Authority } from '../pki/issue.js';
import { certDays } from '../procedures/certificates/issue.js';
import type { Fleet } from '../remote/fleet.js';
import { handshake } from '../remote/handshake.js';
import { authorityOf, chainOf } from '../steps/support/authority.js';
import { refuseSecretsInCommands } from './gates.js';
import { type Options, Session } from './session.js';

/** X.509 allows no longer one. */
const COMMON_NAME = /^\P{Cc}{0,64}$/u;
const NAMELESS = 'etcd client without a name';

export interface ClientCertificateOptions extends Options {
  /** The common name, which etcd takes for the user where authentication is on. It may be empty. */
  name: string;
  /** By default, `etcd_cert_days`. */
  days?: number;
}

/** `cert`, `key` and `ca` are PEM. */
export interface ClientCertificate extends Authority {
  /** What a client must trust. */
  ca: string;
  /** It is no later than the CA's. */
  notAfter: string;
  endpoints: string[];
  /** The hosts whose members have accepted it in a handshake. */
  acceptedBy: string[];
}

/** Issues a certificate for a client of etcd. It changes nothing on any host. */
export async function clientCertificate(options: ClientCertificateOptions): Promise<ClientCertificate> {
  if (!COMMON_NAME.test(options.name))
    throw new QuorateError('The name cannot be a common name', 'Give at most 64 characters, and no control character.');
  return Session.with({ ...options, facts: undefined }, async (session) => {
    refuseSecretsInCommands(session);
    const cluster = await session.look();
    const { facts } = cluster;
    const model = serverCertificateOf(cluster);
    const pair = await sign(cluster, session.fleet, model, options);
    const trusted = trustedFor(cluster, 'server').map((ca) => facts.certificates[ca]);
    const pems = unique(trusted.filter((ca) => inDate(facts, ca)).map(({ pem }) => pem?.trim()));
    const issued = { ...pair, ca: pems.map((pem) => `${pem}\n`).join('') };
    return {
      ...issued,
      notAfter: describeCertificate(pair.cert).notAfter,
      endpoints: unique(cluster.members.flatMap(({ clientUrls, learner }) => (learner ? [] : clientUrls))).filter(
        (url) => url.startsWith('https:'),
      ),
      acceptedBy: await tryOnMembers(cluster, session.fleet, issued),
    };
  });
}

/** Refuses a cluster that has no use for a client certificate, or for which quorate cannot issue one. */
function serverCertificateOf(cluster: Cluster): Certificate {
  const { facts, conflicts } = cluster;
  if (facts.controller?.hostless) {
    const fix = "The operator's own client certificate is in the secret etcd-client, in openshift-etcd.";
    throw new Refusal("OpenShift 4's operator holds the CA", fix);
  }
  const rows = managedRows(cluster);
  const obstacle =
    conflicts[0] ?? (rows.length === 0 ? facts.hosts.find((each) => each.unreachable)?.unreachable : undefined);
  if (obstacle) throw new Refusal(obstacle.message, obstacle.fix);
  if (rows.length === 0) throw new Refusal('No member was found', 'See why: quorate status');
  if (caChange(cluster))
    throw new Refusal(
      'A change of CA is unfinished, so a certificate might soon be void',
      'Finish it first: quorate apply',
    );

  const accesses = rows.map(({ machine }) => localAccess(facts, machine));
  if (accesses.some(({ selfSignedFile }) => selfSignedFile))
    throw new Refusal(
      'The members sign their own certificates (auto-tls), so there is no CA',
      'Clients need no certificate here.',
    );
  if (!rows.some(({ machine }) => servesTls(machine)))
    throw new Refusal(
      'The members serve their clients over plain HTTP',
      'Clients need no certificate here. To turn TLS on: quorate apply enable-tls',
    );
  const [model] = unique(rows.map(({ machine }) => leafAt(facts, machine, machine.etcd?.settings['cert-file'])));
  if (!model) throw new Refusal("No member's certificate can be read", 'See why: quorate status');
  return model;
}

async function sign(
  cluster: Cluster,
  fleet: Fleet,
  model: Certificate,
  { name, days = certDays(cluster) }: ClientCertificateOptions,
): Promise<Authority> {
  const signer = signerFor(cluster, 'client');
  if (!signer) {
    const fix =
      "Set etcd_ca_key_file to the CA's key on this machine, add the host that has it to the inventory, or set etcd_sign_command.";
    throw new Refusal('The key of a valid CA that the members trust was not found', fix);
  }
  // Only the type of key is taken over. An organization in a subject may be a group with rights in Kubernetes.
  const request = {
    commonName: name,
    keySpec: likenessOf(model).keySpec,
    // A subject may not be empty.
    organizations: name === '' ? [NAMELESS] : [],
    dnsNames: [],
    ips: [],
    serverAuth: false,
    clientAuth: true,
  };
  if (isBehindCommand(cluster, signer.fingerprint)) {
    const { signByCommand } = await import('../steps/support/signer.js');
    const wanted = { holder: name || 'the client', request, days, ca: signer.fingerprint, caPem: signer.pem };
    const { cert, key } = await signByCommand(cluster, wanted);
    return { cert, key };
  }
  const signing = { before: cluster, fleet, authorities: new Map() };
  const { issueCertificate } = await import('../pki/issue.js');
  const { cert, key } = await issueCertificate(await authorityOf(signing, signer.fingerprint), { ...request, days });
  return { cert: cert + chainOf(signing, signer.fingerprint), key };
}

/** A CA file on disk says nothing of what a process has loaded, or of the names that it allows. */
function tryOnMembers(cluster: Cluster, fleet: Fleet, issued: Authority & { ca: string }): Promise<string[]> {
  const tries = managedRows(cluster).flatMap(({ name, machine, up }) => {
    const { url, verifyAs } = localAccess(cluster.facts, machine);
    // Halfway through enable-tls, a port speaks both protocols.
    return up && servesTls(machine) ? [{ name, url: url.replace(/^http:/, 'https:'), verifyAs }] : [];
  });
  return Promise.all(
    tries.map(async ({ name, url, verifyAs }) => {
      const result = await handshake(await fleet.shell(name), url, { ...issued, verifyAs });
      if (result.ok) return name;
      throw new QuorateError(
        `${name} does not accept the new certificate, so it was not kept: ${result.reason}`,
        `Compare the clocks of ${name} and this machine, and see whether its etcd sets client-cert-allowed-hostname.`,
      );
    }),
  );
}

function servesTls({ etcd }: HostFacts): boolean {
  const listeners = urlsOf(etcd?.liveSettings ?? etcd?.settings ?? {}, 'listen-client-urls');
  return listeners.some((url) => url.startsWith('https:'));
}
