import { logTail } from '../../platforms/mask.js';
import { EtcdError } from '../../remote/errors.js';
import { NAMESPACE, type Oc, type Outcome } from './oc.js';

export function execArgs(node: string, script: string): string[] {
  return ['exec', `etcd-${node}`, '-c', 'etcdctl', '--', 'bash', '-c', script];
}

/** Whether the command ran in the pod, with whatever result, and `oc` itself did not fail. */
function ran({ code, stderr }: Outcome): boolean {
  return code === 0 || stderr.includes('command terminated with exit code');
}

/** The `etcdctl` containers. Any of them can ask any member, and the operator may restart them at any time. */
export class Pods {
  constructor(
    readonly oc: Oc,
    private nodes: string[],
  ) {}

  /** Runs a script in the first pod that can be entered, and stays with that pod. */
  async run(script: string, ms: number): Promise<Outcome & { node: string }> {
    let said = 'there is none';
    for (const node of this.nodes) {
      const outcome = await this.oc.attempt(execArgs(node, script), { ms });
      if (ran(outcome)) return { ...outcome, node };
      said = logTail(outcome.stderr);
      this.nodes = [...this.nodes.filter((each) => each !== node), node];
    }
    const fix = `See \`oc get pods -n ${NAMESPACE}\`, and run again once an etcd pod runs.`;
    throw new EtcdError('unreachable', `No etcd pod can be entered: ${said}`, fix);
  }
}
