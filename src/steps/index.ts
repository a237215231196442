import { addMember } from './add-member.js';
import { clearIntent } from './clear-intent.js';
import { copyBinaries } from './copy-binaries.js';
import { copyFiles } from './copy-files.js';
import { createCa } from './create-ca.js';
import { editClient } from './edit-client.js';
import { editConfig } from './edit-config.js';
import { installMaster } from './install-master.js';
import { issueCertificates } from './issue-certificates.js';
import { prepareHost } from './prepare-host.js';
import { promoteMember } from './promote-member.js';
import { removeMember } from './remove-member.js';
import { restartClient } from './restart-client.js';
import { restartMember } from './restart-member.js';
import { runCommand } from './run-command.js';
import { saveSnapshot } from './save-snapshot.js';
import { setAsideData } from './set-aside-data.js';
import { startMember } from './start-member.js';
import { startTemporaryVoter } from './start-temporary-voter.js';
import type { Params, StepKind } from './step.js';
import { stopMember } from './stop-member.js';
import { stopTemporaryVoter } from './stop-temporary-voter.js';
import { storeCa } from './store-ca.js';
import { updateMember } from './update-member.js';
import { writeConfig } from './write-config.js';
import { writeIntent } from './write-intent.js';
import { writeTrust } from './write-trust.js';

export const STEP_KINDS: StepKind<Params>[] = [
  addMember,
  clearIntent,
  copyBinaries,
  copyFiles,
  createCa,
  editClient,
  editConfig,
  installMaster,
  issueCertificates,
  prepareHost,
  promoteMember,
  removeMember,
  restartClient,
  restartMember,
  runCommand,
  saveSnapshot,
  setAsideData,
  startMember,
  startTemporaryVoter,
  stopMember,
  stopTemporaryVoter,
  storeCa,
  updateMember,
  writeConfig,
  writeIntent,
  writeTrust,
];

export function stepKind(kind: string): StepKind<Params> {
  const found = STEP_KINDS.find((each) => each.kind === kind);
  if (!found) throw new Error(`unknown kind of step: ${kind}`);
  return found;
}
