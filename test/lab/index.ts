export { artifact, artifactOnHost } from './cache.js';
export { Cluster, type Member } from './cluster.js';
export { Host, type HostFile } from './host.js';
export {
  type ClusterOptions,
  InstalledCluster,
  installBinaries,
  installCluster,
  installPackage,
  type LayoutName,
} from './installers/cluster.js';
export { installKubeApiserver, installKubernetesBinaries, KubeApiserver } from './installers/kube-apiserver.js';
export { DEFAULT_VERSION, type EtcdVersion } from './installers/layout.js';
export { installOpenShiftMaster, masterInstallCommand, OpenShiftMaster } from './installers/openshift-master.js';
export type { InventorySpec } from './inventory.js';
export { Lab, type LabOptions } from './lab.js';
export { labTest, withLab } from './lab-test.js';
export { LabUnavailable, labUnavailable } from './machine.js';
export type { KeyPair } from './pki.js';
export { quote, type Result, type Running, waitFor } from './process.js';
export { setUpLab } from './setup.js';
export { ONCALL_PASSWORD } from './ssh.js';
export { sudoPrefix } from './sudo.js';
export { startWriter, type Writer, type WriterReport } from './writer.js';
