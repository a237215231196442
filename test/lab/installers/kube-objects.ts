import { readFileSync } from 'node:fs';
import { checked, waitFor } from '../process.js';
import type { KubeApiserver } from './kube-apiserver.js';

/** An API server's objects by path, through curl, which starts much faster than kubectl. */
export class KubeObjects {
  private readonly flags: string[];

  constructor(readonly apiserver: KubeApiserver) {
    const { users } = JSON.parse(readFileSync(apiserver.kubeconfig, 'utf8'));
    this.flags = ['-sSk', '-m', '30', '--fail-with-body', '-H', `Authorization: Bearer ${users[0].user.token}`];
  }

  async send(method: 'GET' | 'POST' | 'PATCH' | 'DELETE', path: string, body?: object, headers: string[] = []) {
    const { host } = this.apiserver;
    const type = method === 'PATCH' ? 'merge-patch+json' : 'json';
    const args = [
      ...[...headers, `Content-Type: application/${type}`].flatMap((header) => ['-H', header]),
      ...(body ? ['--data-binary', '@-'] : []),
      ...['-X', method, `https://${host.ip}:6443${path}`],
    ];
    const result = await host.lab.exec('curl', [...this.flags, ...args], { input: body && JSON.stringify(body) });
    return JSON.parse(checked(`${method} ${path} ${result.code ? result.stdout : ''}`, result));
  }

  /** A cluster-scoped resource that takes any fields. Gives its path. */
  async define(group: string, version: string, kind: string): Promise<string> {
    const plural = `${kind.toLowerCase()}s`;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }];
    await this.send('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Cluster', names: { kind, plural }, versions },
    });
    const path = `/apis/${group}/${version}/${plural}`;
    await waitFor(`${plural} to be served`, () => this.send('GET', path));
    return path;
  }
}
