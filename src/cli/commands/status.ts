import { compareHashes } from '../../discovery/hashes.js';
import { Session } from '../../executor/session.js';
import { statusOf } from '../../planner/status.js';
import { EXIT } from '../exit.js';
import type { StatusOptions } from '../options.js';
import { json } from '../render/plain.js';
import { statusText } from '../render/status-text.js';

export function status(options: StatusOptions): Promise<number> {
  return Session.with(options, async (session) => {
    const cluster = await session.look();
    const report = statusOf(cluster);
    const consistency = options.deep ? await compareHashes(cluster, session.fleet) : undefined;
    process.stdout.write(options.json ? json({ ...report, consistency }) : statusText(report, consistency));
    const well = report.quorum && report.members.every(({ verdict }) => verdict === 'healthy' || verdict === 'new');
    return well && consistency?.agree !== false ? EXIT.done : EXIT.attention;
  });
}
