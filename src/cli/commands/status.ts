import { look } from '../../index.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { StatusFlags } from '../options.js';
import { json } from '../render/plain.js';
import { prometheusText } from '../render/prometheus.js';
import { statusText } from '../render/status-text.js';

export async function status(flags: StatusFlags): Promise<number> {
  const { status: report, consistency } = await look({ ...(await libraryOptions(flags)), deep: flags.deep });
  if (flags.json || flags.format === 'json') process.stdout.write(json({ ...report, consistency }));
  else if (flags.format === 'prometheus') process.stdout.write(prometheusText([{ status: report, consistency }]));
  else process.stdout.write(statusText(report, consistency, { logs: Boolean(flags.verbose) }));
  return report.needsAttention || consistency?.agree === false ? EXIT.attention : EXIT.done;
}
