import { spawnSync } from 'node:child_process';
import { hasProgram, labUnavailable } from './machine.js';

/** What to put before a command to run it as root: nothing if we are, or if sudo would not help. */
export function sudoPrefix(): string[] {
  if (!labUnavailable()?.includes('needs root') || !hasProgram('sudo')) return [];
  console.error('lab: using sudo, to install packages and make namespaces');
  const probe = spawnSync('sudo', [...(process.stdin.isTTY ? [] : ['-n']), 'true'], { stdio: 'inherit' });
  const kept = [
    'CI',
    ...Object.keys(process.env).filter((name) => /^(NO_COLOR|GOPROXY|QUORATE_.*|.*_proxy)$/i.test(name)),
  ];
  return probe.status === 0 ? ['sudo', `--preserve-env=${kept}`, 'env', `PATH=${process.env.PATH}`] : [];
}
