// Preloaded with --import: runs the program again under sudo, if that is all that stands between it and a lab.
import { spawnSync } from 'node:child_process';
import { sudoPrefix } from './sudo.js';

const [sudo, ...args] = sudoPrefix();
if (sudo) {
  const self = [process.execPath, '--import=tsx', ...process.argv.slice(1)];
  process.exit(spawnSync(sudo, [...args, ...self], { stdio: 'inherit' }).status ?? 1);
}
