import { QuorateError } from '../../model/errors.js';
import type { Desired } from '../../model/facts/desired.js';
import { present } from '../../model/facts/facts.js';
import { logTail } from '../../platforms/mask.js';

export const NAMESPACE = 'openshift-etcd';
const CALL_MS = 30_000;

export interface Outcome {
  code: number | undefined;
  stdout: string;
  stderr: string;
}

/** `oc` on the operator's machine. */
export class Oc {
  readonly flags: string[];

  constructor({ vars }: Desired) {
    this.flags = [`--kubeconfig=${present(vars.openshift_kubeconfig_path, 'kubeconfig')}`, `--namespace=${NAMESPACE}`];
  }

  async attempt(args: string[], { input = '', ms = CALL_MS } = {}): Promise<Outcome> {
    const { execa } = await import('execa');
    // In a process group of its own, so that Ctrl-C lets the step end.
    const result = await execa('oc', [...this.flags, ...args], { input, timeout: ms, reject: false, detached: true });
    if (result.code === 'ENOENT') throw new QuorateError('oc is not on PATH', "Install OpenShift's client, oc.");
    const stderr = result.timedOut ? `no answer in ${ms / 1000} s` : result.stderr;
    return { code: result.exitCode, stdout: result.stdout, stderr };
  }

  /** `what` completes "could not ...". */
  async must(what: string, args: string[], input?: string): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(args, { input });
    if (code === 0) return stdout;
    const fix =
      'Check that openshift_kubeconfig_path is that of a cluster-admin, and that `oc get nodes` works with it. Then run again.';
    throw new QuorateError(`oc could not ${what}: ${logTail(stderr)}`, fix);
  }

  async get<T>(...what: string[]): Promise<T> {
    return JSON.parse(await this.must(`read ${what.join(' ')}`, ['get', ...what, '-o', 'json']));
  }
}
