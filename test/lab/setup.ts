import { existsSync } from 'node:fs';
import { ARTIFACTS, artifact } from './cache.js';
import { hasProgram, LabUnavailable, labUnavailable } from './machine.js';
import { script } from './process.js';

const PACKAGES = {
  mmdebstrap: 'mmdebstrap',
  nft: 'nftables',
  ip: 'iproute2',
  ssh: 'openssh-client',
  openssl: 'openssl',
  curl: 'curl',
  strace: 'strace',
};

export async function installMachinePackages(): Promise<void> {
  const missing = Object.entries(PACKAGES).flatMap(([program, name]) => (hasProgram(program) ? [] : [name]));
  if (!existsSync('/usr/share/keyrings/debian-archive-keyring.gpg')) missing.push('debian-archive-keyring');
  if (missing.length === 0) return;
  console.error(`lab: installing ${missing.join(', ')} with apt`);
  await script(
    `exec 9> /run/quorate-lab.lock; flock 9
     export DEBIAN_FRONTEND=noninteractive
     apt-get -qq update
     apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@"`,
    ...missing,
  );
}

/** Installs all that any lab needs, so that no test spends its time on it. */
export async function setUpLab(): Promise<void> {
  await installMachinePackages();
  for (const outcome of await Promise.allSettled(ARTIFACTS.map(artifact))) {
    if (outcome.status === 'fulfilled') continue;
    if (!(outcome.reason instanceof LabUnavailable)) throw outcome.reason;
    console.error(`lab: ${outcome.reason.message}`);
  }
}

if (process.argv[1] === import.meta.filename) {
  const reason = labUnavailable();
  if (reason) {
    console.error(reason);
    process.exitCode = 1;
  } else await setUpLab();
}
