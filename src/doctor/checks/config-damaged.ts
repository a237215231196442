import { unusableFiles } from '../../model/checks/files.js';
import { type Check, runningMembers } from '../examination.js';

export const configDamaged: Check = (examination) =>
  runningMembers(examination)
    // Which programs a host has is among the last things to be learned.
    .filter(({ answer }) => answer || !examination.cutShort)
    .flatMap(({ name }) => unusableFiles(examination.cluster, name))
    .map(({ host, message, fix }) => ({
      code: 'config-damaged',
      severity: 'warning',
      host,
      message: 'etcd runs, but would not start again from its files',
      evidence: message.slice(message.indexOf(': ') + 2),
      fix,
    }));
