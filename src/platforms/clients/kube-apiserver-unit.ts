import { isPlain } from '../../model/tls/plain.js';
import { hasFlag, settingsFromArgs } from '../config/flags.js';
import { commandOf } from '../config/unit.js';
import { newTlsFor } from '../first-certificates.js';
import { httpProblem } from '../http.js';
import { type ClientPlatform, Unrecognised } from '../platform.js';
import { restartUnits, unitLog, unitsIn } from '../units.js';
import { apiserverClient, editApiserver } from './kube-apiserver.js';

const UNIT = 'kube-apiserver.service';

/** kube-apiserver as a systemd unit, as in Kubernetes the Hard Way. */
export const kubeApiserverUnit: ClientPlatform = {
  name: 'kube-apiserver-unit',
  units: (host) => (host.master ? [UNIT] : []),

  async detect(survey, host) {
    const unit = unitsIn(survey).find((each) => each.id === UNIT);
    // A unit left over from before a move to static pods is not a second API server.
    if (!unit || (!unit.enabled && !unit.active && survey.all('apiserver').length > 0)) return [];
    const file = unit.files.findLast((each) => hasFlag(each.text, 'etcd-servers'));
    if (!file) throw new Unrecognised(`no file of ${UNIT} gives --etcd-servers a literal value`);
    const flags = settingsFromArgs(commandOf(unit.files, UNIT, survey.text('hostname').trim()).args);
    const state = { active: unit.active || host.newMaster, startedAt: unit.startedAt };
    const client = apiserverClient(file, flags);
    const tls = client.endpoints.some(isPlain) && { newTls: newTlsFor(unit) };
    return [{ platform: 'kube-apiserver-unit', ...client, ...state, ...tls }];
  },

  edit: editApiserver,
  restart: () => restartUnits([UNIT]),
  whyUnhealthy: (shell, { handle }) => httpProblem(shell, handle.health ?? ''),
  log: () => unitLog(UNIT),
};
