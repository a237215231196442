import { withinReach } from '../../src/model/checks/health.js';
import { hostFacts } from '../../src/model/facts/facts.js';
import { runCommand } from '../../src/steps/run-command.js';
import type { Role } from '../role.js';
import { TIMEOUT } from '../role.js';

interface Vars {
  run: string;
  /** Read-only. Where it succeeds, `run` is not planned. */
  unless?: string;
  where: 'host' | 'operator';
  timeout: number;
}

const TEXT = { type: 'string', minLength: 1 };

/** The operator's own step: a firewall, a load balancer, an installer. */
export const command: Role<Vars> = {
  name: 'command',
  needsWholeHosts: true,
  phase: "Run the playbook's command",
  obeysLimit: true,
  variables: {
    run: TEXT,
    unless: TEXT,
    where: { enum: ['host', 'operator'] },
    timeout: TIMEOUT,
  },
  required: ['run'],
  once: (vars) => vars.unless === undefined,
  checks: ({ vars: { unless }, hosts }) => (unless ? hosts.map((host) => ({ host, command: unless })) : []),

  plan(draft, { vars: { run, unless, where, timeout }, hosts }) {
    for (const host of hosts) {
      const machine = hostFacts(draft.cluster.facts, host);
      const { unreachable, checks } = machine;
      if (unreachable?.kind === 'maintenance' || (unless && checks[unless])) continue;
      if (unreachable && (where === 'host' || unless)) draft.report(...withinReach(machine));
      else
        draft.add(
          runCommand,
          { host, run, unless, on: where, timeout },
          unless ? `\`${unless}\` fails there` : 'the playbook says so',
        );
    }
  },
};
