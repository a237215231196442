import type * as X509 from '@peculiar/x509';
import { canonicalHost } from '../../model/facts/urls.js';
import { x509 } from '../../pki/x509.js';

const SIGNER = 'kubernetes.io/kubelet-serving';
const USAGES = ['digital signature', 'key encipherment', 'server auth'];
const ALT_NAMES = '2.5.29.17';

export interface CsrObject {
  metadata: { name: string; resourceVersion: string };
  spec: { request: string; signerName: string; username?: string; groups?: string[]; usages?: string[] };
  status?: { conditions?: object[] };
}

export interface NodeObject {
  metadata: { name: string };
  status?: { addresses?: { type: string; address: string }[]; nodeInfo?: { kubeletVersion?: string } };
}

/** A pending request that concerns a node. */
export interface Csr {
  name: string;
  node: string;
  /** Why it is not to be approved. */
  objection?: string;
}

export function namesOf(node: NodeObject): string[] {
  return [node.metadata.name, ...(node.status?.addresses ?? []).map(({ address }) => address)].map(canonicalHost);
}

/** The pending requests that the node has made, or that ask for its name. Those of other nodes are not looked at. */
export function csrsOf(node: NodeObject, nodes: NodeObject[], objects: CsrObject[]): Csr[] {
  const user = `system:node:${node.metadata.name}`;
  const taken = nodes.filter((other) => other.metadata.name !== node.metadata.name).flatMap(namesOf);
  const own = namesOf(node).filter((name) => !taken.includes(name));
  return objects.flatMap(({ metadata, spec, status }) => {
    if (status?.conditions?.length) return [];
    const { commonNames, organizations, names } = parseRequest(spec.request);
    if (spec.username !== user && !commonNames.includes(user)) return [];
    const strange = names.find(
      ({ type, value }) => !['dns', 'ip'].includes(type) || !own.includes(canonicalHost(value)),
    );
    const checks: [boolean, string][] = [
      [spec.signerName === SIGNER, `its signer is ${spec.signerName}`],
      [spec.username === user && !!spec.groups?.includes('system:nodes'), `its requestor is ${spec.username}`],
      [`${commonNames} ${organizations}` === `${user} system:nodes`, "its subject is not the node's"],
      [(spec.usages ?? []).every((usage) => USAGES.includes(usage)), `its usages are ${spec.usages?.join(', ')}`],
      [names.length > 0, 'it names no address'],
      [!strange, `it names ${strange?.value}, which is not that node's alone`],
    ];
    return [{ name: metadata.name, node: node.metadata.name, objection: checks.find(([holds]) => !holds)?.[1] }];
  });
}

function parseRequest(base64: string): {
  commonNames: string[];
  organizations: string[];
  names: X509.JsonGeneralName[];
} {
  try {
    const request = new x509.Pkcs10CertificateRequest(Buffer.from(base64, 'base64').toString());
    const extensions = request.getExtensions(ALT_NAMES) as X509.SubjectAlternativeNameExtension[];
    return {
      commonNames: request.subjectName.getField('CN'),
      organizations: request.subjectName.getField('O'),
      names: extensions.flatMap((extension) => extension.names.toJSON()),
    };
  } catch {
    return { commonNames: [], organizations: [], names: [] };
  }
}
