import { execFileSync } from 'node:child_process';
import { isIP } from 'node:net';

/** The `spec` of a kubelet's request for a serving certificate, made by openssl. */
export function kubeletCsr(node: string, names: string[], subject = `/O=system:nodes/CN=system:node:${node}`) {
  const altNames = names.map((name) => (/^(URI|email):/.test(name) ? name : `${isIP(name) ? 'IP' : 'DNS'}:${name}`));
  const args = 'req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj'.split(' ');
  const extension = names.length > 0 ? ['-addext', `subjectAltName=${altNames}`] : [];
  const pem = String(execFileSync('openssl', [...args, subject, ...extension], { stdio: 'pipe' }));
  return {
    request: btoa(pem.slice(pem.indexOf('-----BEGIN CERTIFICATE REQUEST'))),
    signerName: 'kubernetes.io/kubelet-serving',
    usages: ['digital signature', 'server auth'],
    username: `system:node:${node}`,
    groups: ['system:nodes', 'system:authenticated'],
  };
}
