import { posix } from 'node:path';
import { CA_ARCHIVES } from '../model/facts/ca-directory.js';
import type { CertInfo } from '../model/facts/certificate.js';
import type { Certificate, Facts, HostFacts } from '../model/facts/facts.js';
import { STATE_DIR } from '../model/facts/intent.js';
import { memo } from '../model/memo.js';
import { unique } from '../model/words.js';
import { describeCertificate, isSignedBy, keyIdOf, splitPem } from '../pki/inspect.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';

/** Where installers, and quorate, keep a CA apart from the members' own certificates. */
const CA_PLACES = [
  `${STATE_DIR}/ca/*.crt ${STATE_DIR}/ca/*.key`,
  '/etc/etcd/ca/ca.crt /etc/etcd/ca/ca.key',
  '/var/lib/kubernetes/ca-key.pem /etc/kubernetes/ssl/ca-key.pem /etc/kubernetes/pki/ca.key /etc/kubernetes/pki/etcd/ca.key',
  '/etc/ssl/etcd/ssl/ca-key.pem /etc/etcd/ssl/ca-key.pem /etc/etcd/pki/ca.key /etc/etcd/tls/ca.key',
];

export const CA_SURVEY = `show ${CA_PLACES.join(' ')}
for archive in ${CA_ARCHIVES.join(' ')}; do
  [ ! -f "$archive" ] || tar -tzf "$archive" | grep '\\(^\\|/\\)ca\\.key$' | while read -r entry; do
    say archived "$archive $entry"; tar -xzOf "$archive" -- "$entry" | head -c 65536
  done
done`;

/** The files `named`, and the certificates and keys beside `own`. A system's trust store is not an installer's. */
export function pkiSurvey(survey: Survey, own: string[], named: string[]): string {
  const dirs = unique(own.map((path) => posix.dirname(path))).filter(
    (dir) => !/\/(certs|private)$/.test(dir) || /etcd/.test(dir),
  );
  const beside = (path: string): boolean =>
    /^[^.].*\.(crt|pem|key)$/.test(posix.basename(path)) &&
    dirs.some((dir) => path === `${dir}/${posix.basename(path)}`);
  const neighbours = dirs.map((dir) => sh`show ${dir}/*.crt ${dir}/*.pem ${dir}/*.key`);
  return [survey.unread(named.filter((path) => !beside(path))), ...neighbours].join('\n');
}

// The look after an apply meets most files again.
const described = new Map<string, CertInfo>();
const keyIds = new Map<string, string | undefined>();
const signatures = new Map<string, boolean>();

/** Turns the PEM files of all hosts into facts. Private keys are reduced to the names of their public halves. */
export class CertificateReader {
  private readonly parsed = new Map<string, Certificate | undefined>();
  private readonly onHosts = new Set<string>();
  private readonly keys: { keyId: string; host: string | null; path: string; entry?: string }[] = [];

  read(survey: Survey, machine: HostFacts): void {
    for (const { path, text, owner, mode } of survey.allFiles()) {
      if (machine.pki[path] || path.endsWith('.json') || !text.includes('-----BEGIN ')) continue;
      const certs = this.fingerprints(text);
      for (const each of certs) this.onHosts.add(each);
      machine.pki[path] = {
        certs,
        keyId: this.addKey(text, { host: machine.name, path }),
        owner,
        mode,
      };
    }
    for (const { key, text } of survey.all('archived')) {
      const [path = '', entry] = key.split(/ (.*)/);
      this.addKey(text, { host: machine.name, path, entry });
    }
  }

  fingerprints(text: string): string[] {
    return unique(splitPem(text).map((pem) => this.certificate(pem)?.fingerprint));
  }

  addKey(text: string, place: { host: string | null; path: string; entry?: string }): string | undefined {
    const keyId = text.includes('PRIVATE KEY') ? memo(keyIds, text, () => keyIdOf(text)) : undefined;
    if (keyId) this.keys.push({ keyId, ...place });
    return keyId;
  }

  /** Links what has been read so far: who signed what, and which keys are a CA's. */
  link(facts: Facts): void {
    const all = unique([...this.parsed.values()]).sort((a, b) => (a.fingerprint < b.fingerprint ? -1 : 1));
    const authorities = all.filter(isAuthority);
    const parents = (child: Certificate): Certificate[] =>
      authorities.filter(
        (ca) =>
          ca.subject === child.issuer &&
          memo(signatures, child.fingerprint + ca.fingerprint, () => isSignedBy(child.pem ?? '', ca.pem ?? '')),
      );
    facts.certificates = Object.fromEntries(
      all.map((certificate) => {
        const direct = parents(certificate);
        const chain = new Set(direct);
        for (const ca of chain) for (const parent of parents(ca)) chain.add(parent);
        const signedBy = [...chain].map((ca) => ca.fingerprint);
        const signers = direct.filter((ca) => this.onHosts.has(ca.fingerprint));
        const ofLeaf = !isAuthority(certificate) && { pem: undefined, notAfter: endOf(certificate, signers) };
        return [certificate.fingerprint, { ...certificate, signedBy, ...ofLeaf }];
      }),
    );
    const found = authorities
      .filter((ca) => ca.isCa)
      .flatMap((ca) =>
        this.keys
          .filter((key) => key.keyId === ca.keyId)
          .map(({ keyId: _, ...place }) => ({ ca: ca.fingerprint, ...place })),
      );
    facts.caKeys = unique(found.map((key) => JSON.stringify(key)))
      .sort()
      .map((key) => JSON.parse(key));
  }

  private certificate(pem: string): Certificate | undefined {
    return memo(this.parsed, pem.replace(/\s/g, ''), () => {
      try {
        return { ...memo(described, pem, () => describeCertificate(pem)), signedBy: [], pem };
      } catch {
        // A damaged certificate counts as a missing one.
        return undefined;
      }
    });
  }
}

/**
 * A leaf stops working when its intermediate expires, even though the trusted root is still valid.
 * There are several `signers` where a CA was renewed with the same key.
 */
function endOf(leaf: Certificate, signers: Certificate[]): string {
  const [last] = signers.toSorted((a, b) => b.notAfter.localeCompare(a.notAfter));
  return last && last.subject !== last.issuer && last.notAfter < leaf.notAfter ? last.notAfter : leaf.notAfter;
}

function isAuthority(certificate: Certificate): boolean {
  return certificate.isCa || certificate.subject === certificate.issuer;
}
