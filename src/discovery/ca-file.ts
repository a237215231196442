import { readFile } from 'node:fs/promises';
import { messageOf } from '../model/errors.js';
import type { CaFile, Certificate, Facts } from '../model/facts/facts.js';
import type { CertificateReader } from './certificates.js';

/**
 * Reads etcd_ca_file. A fault is noted and not thrown, because it matters only to a plan that adopts the CA:
 * openshift-ansible has a variable of the same name, for a path on the hosts.
 */
export async function readCaFile(path: string, reader: CertificateReader, facts: Facts): Promise<CaFile> {
  const faulty = (problem: string): CaFile => ({ path, certs: [], problem });
  let text: string;
  try {
    text = await readFile(path, 'utf8');
  } catch (error) {
    return faulty(`cannot be read: ${messageOf(error)}`);
  }
  const fingerprints = reader.fingerprints(text);
  reader.link(facts);
  const cas = fingerprints.flatMap((each) => facts.certificates[each] ?? []);
  if (cas.length === 0) return faulty('holds no PEM certificate');
  const leaf = cas.find(({ isCa }) => !isCa);
  if (leaf) return faulty(`holds a certificate that is not a CA's: ${leaf.subject}`);

  const isChainOf = (signer: Certificate): boolean =>
    cas.every((other) => other === signer || signer.signedBy.includes(other.fingerprint));
  const signer = cas.find(isChainOf)?.fingerprint;
  if (!signer) return faulty('holds CAs that are not one chain');
  return { path, certs: [signer, ...fingerprints.filter((each) => each !== signer)] };
}
