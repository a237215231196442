import { builtInPlaybooks, loadPlaybook } from '../../planner/playbook.js';
import { EXIT } from '../exit.js';
import { columns } from '../render/columns.js';

export async function playbooks(): Promise<number> {
  const all = await Promise.all(builtInPlaybooks().map(loadPlaybook));
  process.stdout.write(`${columns(all.map(({ source, name }) => [source, name])).join('\n')}\n`);
  return EXIT.done;
}
