import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Lab } from '../lab/index.js';

let gates = 0;

/** A playbook whose first step waits until `open` is called, so that a test can act between plan and steps. */
export function gated(lab: Lab, ...roles: string[]) {
  const name = `gate-${++gates}`;
  const shut = lab.file(name, '');
  const vars = { run: `while [ -e ${name} ]; do sleep 0.1; done`, where: 'operator' };
  const playbook = { name: 'Wait, then go on', roles: [{ role: 'command', hosts: 'etcd-1', vars }, ...roles] };
  lab.file(`${name}.yml`, JSON.stringify(playbook));
  return { playbook: join(lab.dir, `${name}.yml`), open: () => rmSync(shut) };
}

export const AT_GATE = /while \[ -e gate/;
