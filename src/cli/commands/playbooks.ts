import { builtInPlaybooks, loadPlaybook } from '../../planner/playbook.js';
import { EXIT } from '../exit.js';
import { columns } from '../render/columns.js';

export function playbooks(): number {
  const all = builtInPlaybooks().map(loadPlaybook);
  process.stdout.write(`${columns(all.map(({ source, name }) => [source, name])).join('\n')}\n`);
  return EXIT.done;
}
