import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Lab, waitFor } from '../lab/index.js';

let gates = 0;

/** A playbook whose first step waits until `open` is called, so that a test can act between plan and steps. */
export function gated(lab: Lab, ...roles: string[]) {
  const name = `gate-${++gates}`;
  const shut = lab.file(name, '');
  const vars = { run: `touch ${name}.reached; while [ -e ${name} ]; do sleep 0.1; done`, where: 'operator' };
  const playbook = { name: 'Wait, then go on', roles: [{ role: 'command', hosts: 'etcd-1', vars }, ...roles] };
  lab.file(`${name}.yml`, JSON.stringify(playbook));
  return {
    playbook: join(lab.dir, `${name}.yml`),
    // The step shows before its own check of the cluster has ended, so the command says when it runs.
    reached: () => waitFor('the gate', async () => existsSync(`${shut}.reached`)),
    open: () => rmSync(shut),
  };
}

export const AT_GATE = /while \[ -e gate/;
