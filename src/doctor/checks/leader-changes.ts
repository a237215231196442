import { count, listed, unique } from '../../model/words.js';
import { type Check, runningMembers } from '../examination.js';
import { needsAction } from '../finding.js';
import { LOG_MINUTES } from '../measure/log.js';
import { growth } from '../measure/metrics.js';

/** As in etcd's own alert. */
const IN_THE_LOG = 4;
const IN_THE_WINDOW = 2;
/** No member can win an earlier one, so it is that of a new cluster. */
const FIRST_TERM = 2;

/** Elections that nobody asked for. A leader that hands over, as in a rolling restart, does not count. */
export const leaderChanges: Check = (examination, found) => {
  const members = runningMembers(examination);
  const handedOver = members.flatMap(({ observed }) => observed.log?.termsHandedOver ?? []);
  const wins = members
    .flatMap(({ name, observed }) => unique(observed.log?.termsWon ?? []).map((term) => ({ name, term })))
    .sort((a, b) => a.term - b.term);
  const elections = wins
    .map(({ term }, i) => ({ term, loser: wins[i - 1]?.name }))
    .filter(({ term }) => term > FIRST_TERM && !handedOver.includes(term));
  const seen = members.map(({ observed }) => growth(observed.metrics, 'etcd_server_leader_changes_seen_total') ?? 0);
  const inWindow = Math.max(0, ...seen);
  if (elections.length < IN_THE_LOG && inWindow < IN_THE_WINDOW) return [];

  const losses = (host: string): number => elections.filter(({ loser }) => loser === host).length;
  const loser = members.find(({ name }) => losses(name) > 1 && losses(name) * 2 > elections.length)?.name;
  const figures = unique([
    elections.length >= IN_THE_LOG
      ? `${count(elections.length, 'election')} in the last ${LOG_MINUTES} minutes (threshold ${IN_THE_LOG})`
      : undefined,
    inWindow >= IN_THE_WINDOW ? `${inWindow} changes of leader in the window (threshold ${IN_THE_WINDOW})` : undefined,
    loser && `${loser} lost the leadership ${losses(loser)} times`,
  ]);
  const causes = found
    .filter((each) => needsAction(each) && ['slow-member', 'slow-disk', 'peer-link'].includes(each.code))
    .map(({ code, host }) => `${code} on ${host}`);
  const look = `Nothing in this window explains it. Look for what held ${loser ?? 'the leader'} up at those times, such as a backup, a busy disk or a pause of its host, or watch for longer with --window.`;
  return [
    {
      code: 'leader-changes',
      severity: 'warning',
      host: loser ?? null,
      message: `${loser ? 'It keeps losing the leadership' : 'The leader keeps changing'}, and writes stop during each election`,
      evidence: figures.join('; '),
      fix: `${causes.length > 0 ? `Mend the likely cause: ${listed(causes)}.` : look} An election counts for ${LOG_MINUTES} minutes.`,
    },
  ];
};
