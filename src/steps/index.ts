import { addMember } from './add-member.js';
import { adoptCa } from './adopt-ca.js';
import { awaitClusterVersion } from './await-cluster-version.js';
import { awaitPostgres } from './await-postgres.js';
import { awaitRaftSnapshot } from './await-raft-snapshot.js';
import { borrowBinary } from './borrow-binary.js';
import { changeSettings } from './change-settings.js';
import { checkKubeadmJoin } from './check-kubeadm-join.js';
import { checkStart } from './check-start.js';
import { clearIntent } from './clear-intent.js';
import { compactHistory } from './compact-history.js';
import { copyBinaries } from './copy-binaries.js';
import { copyFiles } from './copy-files.js';
import { createCa } from './create-ca.js';
import { defragmentMember } from './defragment-member.js';
import { disarmAlarm } from './disarm-alarm.js';
import { discardRehearsal } from './discard-rehearsal.js';
import { discardUnpacked } from './discard-unpacked.js';
import { downloadSnapshot } from './download-snapshot.js';
import { editClient } from './edit-client.js';
import { editConfig } from './edit-config.js';
import { endDowngrade } from './end-downgrade.js';
import { fenceMember } from './fence-member.js';
import { finishKubeadmJoin } from './finish-kubeadm-join.js';
import { forceNewCluster } from './force-new-cluster.js';
import { forgetTurns } from './forget-turns.js';
import { foundCluster } from './found-cluster.js';
import { installMaster } from './install-master.js';
import { installRelease } from './install-release.js';
import { installRestoredData } from './install-restored-data.js';
import { issueCertificates } from './issue-certificates.js';
import { moveData } from './move-data.js';
import { openPorts } from './open-ports.js';
import { pausePatroni } from './pause-patroni.js';
import { prepareHost } from './prepare-host.js';
import { promoteMember } from './promote-member.js';
import { rebootHost } from './reboot-host.js';
import { rehearseMember } from './rehearse-member.js';
import { removeMember } from './remove-member.js';
import { restartClient } from './restart-client.js';
import { restartMember } from './restart-member.js';
import { resumePatroni } from './resume-patroni.js';
import { revokeKubeadmJoin } from './revoke-kubeadm-join.js';
import { runCommand } from './run-command.js';
import { runInTurn } from './run-in-turn.js';
import { runKubeadmJoin } from './run-kubeadm-join.js';
import { saveSnapshot } from './save-snapshot.js';
import { setAsideData } from './set-aside-data.js';
import { setAsideNote } from './set-aside-note.js';
import { startDowngrade } from './start-downgrade.js';
import { startMember } from './start-member.js';
import { startTemporaryVoter } from './start-temporary-voter.js';
import type { Params, StepKind } from './step.js';
import { stopMember } from './stop-member.js';
import { stopTemporaryVoter } from './stop-temporary-voter.js';
import { storeCa } from './store-ca.js';
import { tryHandshakes } from './try-handshakes.js';
import { tryRestore } from './try-restore.js';
import { unpackSnapshot } from './unpack-snapshot.js';
import { updateMember } from './update-member.js';
import { writeCaDirectory } from './write-ca-directory.js';
import { writeConfig } from './write-config.js';
import { writeIntent } from './write-intent.js';
import { writeLayout } from './write-layout.js';
import { writeTrust } from './write-trust.js';

/** The steps that quorate runs on hosts itself. Owners add their own. */
export const HOST_STEPS: StepKind<Params>[] = [
  addMember,
  awaitClusterVersion,
  awaitPostgres,
  awaitRaftSnapshot,
  borrowBinary,
  changeSettings,
  checkKubeadmJoin,
  checkStart,
  clearIntent,
  compactHistory,
  copyBinaries,
  copyFiles,
  createCa,
  adoptCa,
  defragmentMember,
  disarmAlarm,
  discardRehearsal,
  discardUnpacked,
  downloadSnapshot,
  editClient,
  editConfig,
  endDowngrade,
  fenceMember,
  finishKubeadmJoin,
  forceNewCluster,
  forgetTurns,
  foundCluster,
  installMaster,
  installRelease,
  installRestoredData,
  issueCertificates,
  moveData,
  openPorts,
  pausePatroni,
  prepareHost,
  promoteMember,
  rebootHost,
  rehearseMember,
  removeMember,
  restartClient,
  restartMember,
  resumePatroni,
  revokeKubeadmJoin,
  runCommand,
  runInTurn,
  runKubeadmJoin,
  saveSnapshot,
  setAsideData,
  setAsideNote,
  startDowngrade,
  startMember,
  startTemporaryVoter,
  stopMember,
  stopTemporaryVoter,
  storeCa,
  tryHandshakes,
  tryRestore,
  unpackSnapshot,
  updateMember,
  writeCaDirectory,
  writeConfig,
  writeIntent,
  writeLayout,
  writeTrust,
];
