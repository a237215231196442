// What a join needs of the cluster. It is all asked on one control-plane host, of that host's own API server.

import { randomBytes, randomInt } from 'node:crypto';
import { parse } from 'yaml';
import { messageOf, QuorateError } from '../../model/errors.js';
import { parseUrl } from '../../model/facts/urls.js';
import { ADMIN_CONF, KUBEADM_CONFIG, kubectl, WIDEN_PATH } from '../../platforms/kubeadm.js';
import { commandFailure, must } from '../../remote/commands.js';
import { poll } from '../../remote/poll.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';

const SECRETS = '/api/v1/namespaces/kube-system/secrets';
/** On each Secret that quorate has had made, so that a later run can delete what an interrupted one has left. */
const [LABEL, LABEL_VALUE] = ['app.kubernetes.io/managed-by', 'quorate'];
/** Long enough for slow image pulls. A token that no run comes back to delete ends then. */
export const TOKEN_MINUTES = 30;
/** An API server may fail a request while etcd changes its members. */
const PATIENCE_MS = 20_000;

const TOKEN_ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

export interface ClusterConfiguration {
  apiVersion: string;
  certificatesDir?: string;
}

interface KubeObject {
  metadata?: { labels?: Record<string, string> };
  data?: Record<string, string>;
  status?: { conditions?: { type: string; status: string }[] };
}

export class ControlPlaneHost {
  constructor(
    readonly shell: Shell,
    readonly server: string,
  ) {}

  async configuration(): Promise<ClusterConfiguration> {
    const text = (await this.get(KUBEADM_CONFIG))?.data?.ClusterConfiguration;
    if (text) return parse(text);
    throw new QuorateError(
      'The ConfigMap kube-system/kubeadm-config has no ClusterConfiguration',
      'Put it back with kubeadm init phase upload-config, then run again.',
    );
  }

  /** Kubernetes' CA, in base64. */
  async caData(): Promise<string> {
    const script = sh`sed -n 's/^ *certificate-authority-data: *//p' ${ADMIN_CONF} | grep -m 1 .`;
    return (await must(this.shell, `find the CA in ${ADMIN_CONF}`, script)).trim();
  }

  /** A bootstrap token, as `kubeadm token create` makes it. That command would take or print it in the open. */
  async createToken(forHost: string): Promise<string> {
    const random = (length: number): string =>
      Array.from({ length }, () => TOKEN_ALPHABET[randomInt(TOKEN_ALPHABET.length)]).join('');
    const [id, secret] = [random(6), random(16)];
    const now = Number(await must(this.shell, 'read the clock', 'date +%s'));
    await this.request('create', SECRETS, {
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'bootstrap.kubernetes.io/token',
      metadata: { name: `bootstrap-token-${id}`, labels: { [LABEL]: LABEL_VALUE } },
      stringData: {
        description: `For the join of ${forHost}, by quorate`,
        'token-id': id,
        'token-secret': secret,
        expiration: new Date((now + TOKEN_MINUTES * 60) * 1000).toISOString(),
        'usage-bootstrap-authentication': 'true',
        'auth-extra-groups': 'system:bootstrappers:kubeadm:default-node-token',
      },
    });
    return `${id}.${secret}`;
  }

  /** Has kubeadm put the cluster's CA keys in a Secret, under a new key, which it gives. */
  async uploadCertificates(cluster: ClusterConfiguration): Promise<string> {
    const certificateKey = newCertificateKey();
    const { host: advertiseAddress, port: bindPort } = parseUrl(this.server);
    const init = {
      apiVersion: cluster.apiVersion,
      kind: 'InitConfiguration',
      certificateKey,
      localAPIEndpoint: { advertiseAddress, bindPort },
      // Unused here, but kubeadm would look for it, and fail on a host with two runtimes.
      nodeRegistration: { criSocket: 'unix:///var/run/unused.sock' },
    };
    // kubeadm makes a token of its own to own the Secret. Both are labelled here, where a lost connection cannot part them.
    const script = `${WIDEN_PATH}; umask 077; dir=$(mktemp -d /run/quorate-kubeadm.XXXXXX) || exit
trap 'rm -rf "$dir"' EXIT; trap '' HUP PIPE
cat >"$dir/config" && ${sh`sed ${serverEdit(this.server)} ${ADMIN_CONF}`} >"$dir/admin.conf" || exit
kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config "$dir/config" --kubeconfig "$dir/admin.conf" || exit
secrets() { ${kubectl(this.server)} --cache-dir "$dir" --namespace kube-system "$@"; }
owner=$(secrets get secret kubeadm-certs -o 'jsonpath={.metadata.ownerReferences[0].name}') || exit
secrets label --overwrite secret kubeadm-certs $owner ${LABEL}=${LABEL_VALUE}`;
    const stdin = Buffer.from([init, cluster].map((each) => JSON.stringify(each)).join('\n---\n'));
    await must(this.shell, 'upload the certificates', script, { stdin, timeoutMs: 90_000 }).catch((error) => {
      if (!(error instanceof QuorateError)) throw error;
      throw new QuorateError(withoutSecrets(error.message, [certificateKey]), error.fix);
    });
    return certificateKey;
  }

  /** Deletes the tokens and the uploaded certificates, of this run and of any before it. */
  async revoke(): Promise<void> {
    await this.request('delete', `${SECRETS}?labelSelector=${encodeURIComponent(`${LABEL}=${LABEL_VALUE}`)}`);
  }

  /**
   * kubeadm refuses the name of a Node that is Ready, and a lost host's stays so until the controller manager notices.
   * Deleting the Node would lose its labels, taints and pod network, so it is only marked as that controller would.
   */
  async markNodeLost(name: string): Promise<void> {
    const url = `/api/v1/nodes/${encodeURIComponent(name)}`;
    const node = await this.get(url);
    const ready = node?.status?.conditions?.find(({ type }) => type === 'Ready');
    if (!node || ready?.status !== 'True') return;
    Object.assign(ready, { status: 'Unknown', reason: 'NodeStatusUnknown', message: 'Its host is being joined anew.' });
    await this.request('replace', `${url}/status`, { ...node, metadata: { ...node.metadata, resourceVersion: '' } });
  }

  async get(url: string): Promise<KubeObject | undefined> {
    const reply = await this.request('get', url);
    return reply === undefined ? undefined : JSON.parse(reply);
  }

  /** Nothing, if what is asked for is not there. With --raw, kubectl keeps no cache on the host. */
  private async request(verb: string, url: string, body?: object): Promise<string | undefined> {
    const script = `${kubectl(this.server)} ${sh`${verb} --raw ${url}`}${body ? ' -f -' : ''}`;
    let reply: string | undefined;
    const failure = await poll(PATIENCE_MS, async () => {
      const result = await this.shell.run(script, { stdin: body && Buffer.from(JSON.stringify(body)) });
      if (result.code === 0) reply = result.stdout.toString();
      // What exists already is from an attempt whose reply was lost.
      const settled = result.code === 0 || /\((NotFound|AlreadyExists)\)/.test(result.stderr);
      return settled ? undefined : messageOf(commandFailure(this.shell.host, `${verb} ${url}`, result));
    });
    if (failure) throw new QuorateError(failure, `Make the API server on ${this.shell.host} work, then run again.`);
    return reply;
  }
}

export function newCertificateKey(): string {
  return randomBytes(32).toString('hex');
}

/** A sed script that points a kubeconfig at another server. */
export function serverEdit(server: string): string {
  return `s|^\\( *server:\\).*|\\1 ${server.replace(/[|&\\\n]/g, '\\$&')}|`;
}

export function withoutSecrets(text: string, secrets: string[]): string {
  return secrets.flatMap((secret) => secret.split('.')).reduce((rest, part) => rest.replaceAll(part, '<masked>'), text);
}
