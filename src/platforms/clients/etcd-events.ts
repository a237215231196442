import { lockFilesOf, namedUnit } from '../../model/facts/named-unit.js';
import { trustFileOf } from '../../model/facts/settings.js';
import { sh } from '../../remote/quote.js';
import { settingsFromEnv } from '../config/env.js';
import { commandOf } from '../config/unit.js';
import { type ClientPlatform, Unrecognised } from '../platform.js';
import { startUnit, stopUnit, unitLog, unitsIn } from '../units.js';

export const EVENTS_UNIT = 'etcd-events.service';
/** The other settings may hold secrets, and stay out of the facts. */
const HOW_TO_ASK = /^(listen-client-urls|advertise-client-urls|(peer-)?(cert|key|trusted-ca)-file)$/;

/** A run on that cluster may have one of its other members down at this moment. */
const UNLESS_LOCKED = sh`exec 6>>${lockFilesOf(namedUnit(EVENTS_UNIT)).lock}
flock -n 6 || { echo 'a run of quorate on that cluster is under way' >&2; exit 1; }`;

/**
 * kubespray's second cluster. Its members and its config are left alone. But it reads the first one's certificate
 * files, so unless a change of CA restarts it, it presents new certificates while it trusts only the old CA.
 */
export const etcdEvents: ClientPlatform = {
  name: 'etcd-events',
  units: () => [EVENTS_UNIT],

  async detect(survey) {
    const unit = unitsIn(survey).find((each) => each.id === EVENTS_UNIT);
    const file = unit?.files.at(-1);
    if (!unit || !file) return [];
    const { env } = commandOf(unit.files, EVENTS_UNIT, survey.text('hostname').trim());
    const settings = settingsFromEnv(env);
    const caFile = trustFileOf(settings, 'client');
    const asMember = Object.fromEntries(Object.entries(settings).filter(([name]) => HOW_TO_ASK.test(name)));
    const { path, digest } = file;
    const client = { platform: 'etcd-events', name: 'etcd-events', file: path, digest, excerpt: '', endpoints: [] };
    return caFile
      ? [{ ...client, caFile, asMember, shared: [], active: unit.active, startedAt: unit.startedAt, handle: {} }]
      : [];
  },

  edit(_, { file, caFile }) {
    throw new Unrecognised(`${file} is another cluster's, and its CA file ${caFile} also serves something else`);
  },
  restart: () => `${UNLESS_LOCKED}\n${stopUnit(EVENTS_UNIT, 5)}\n${startUnit(EVENTS_UNIT)}`,
  // The unit is of Type=notify: it is active once the member serves.
  whyUnhealthy: async (shell) =>
    (await shell.run(sh`systemctl is-active -- ${EVENTS_UNIT}`)).code === 0
      ? undefined
      : `${EVENTS_UNIT} is not active`,
  log: () => unitLog(EVENTS_UNIT),
};
