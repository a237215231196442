import { trustFileOf } from '../../model/facts/settings.js';
import { sh } from '../../remote/quote.js';
import { settingsFromEnv } from '../config/env.js';
import { commandOf } from '../config/unit.js';
import { type ClientPlatform, Unrecognised } from '../platform.js';
import { startUnit, stopUnit, unitLog, unitsIn } from '../units.js';

const UNIT = 'etcd-events.service';

/**
 * kubespray's second cluster. Its members and its config are left alone. But it reads the first one's certificate
 * files, so unless a change of CA restarts it, it presents new certificates while it trusts only the old CA.
 */
export const etcdEvents: ClientPlatform = {
  name: 'etcd-events',
  units: () => [UNIT],

  async detect(survey) {
    const unit = unitsIn(survey).find((each) => each.id === UNIT);
    const file = unit?.files.at(-1);
    if (!unit || !file) return [];
    const { env } = commandOf(unit.files, UNIT, survey.text('hostname').trim());
    const caFile = trustFileOf(settingsFromEnv(env), 'client');
    const { path, digest } = file;
    const client = { platform: 'etcd-events', name: 'etcd-events', file: path, digest, excerpt: '', endpoints: [] };
    return caFile
      ? [{ ...client, caFile, shared: [], active: unit.active, startedAt: unit.startedAt, handle: {} }]
      : [];
  },

  edit(_, { file, caFile }) {
    throw new Unrecognised(`${file} is another cluster's, and its CA file ${caFile} also serves something else`);
  },
  restart: () => `${stopUnit(UNIT, 5)}\n${startUnit(UNIT)}`,
  // The unit is of Type=notify: it is active once the member serves.
  whyUnhealthy: async (shell) =>
    (await shell.run(sh`systemctl is-active -- ${UNIT}`)).code === 0 ? undefined : `${UNIT} is not active`,
  log: () => unitLog(UNIT),
};
