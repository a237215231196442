import { eachCluster, type Look, look } from '../../index.js';
import { QuorateError } from '../../model/errors.js';
import { count, unique } from '../../model/words.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { StatusFlags } from '../options.js';
import { json, plain } from '../render/plain.js';
import { prometheusText } from '../render/prometheus.js';
import { statusText } from '../render/status-text.js';
import { clustersJson, printLines, type Summary, worstExit } from '../several.js';

const SUMMARY: Summary<Look> = {
  command: 'status',
  needsAttention: ({ status, consistency }) => status.needsAttention || consistency?.agree === false,
  data: ({ status, consistency }) => ({ ...status, consistency }),
  line({ status, consistency }) {
    const { quorum, quorumKnown, clusterId, votersUp, voters, survives, version, findings } = status;
    const codes = unique([
      ...findings.map(({ code }) => code),
      consistency?.agree === false ? 'hashes differ' : undefined,
    ]);
    const lacking = quorumKnown ? 'NO QUORUM' : 'QUORUM NOT KNOWN';
    const health = [`${votersUp} of ${count(voters, 'voter')} up`, quorum ? `survives ${survives}` : lacking];
    return [...(clusterId ? health : ['no member was found']), version && `etcd ${version}`, codes.join(', ')]
      .filter(Boolean)
      .join(' · ');
  },
};

export async function status(flags: StatusFlags): Promise<number> {
  const format = flags.json ? 'json' : flags.format;
  if (flags.cluster && flags.cluster.length > 1) return statusOfSeveral(flags.cluster, flags, format);
  const options = await libraryOptions(flags);
  const { cluster } = options;
  const found = await look({ ...options, deep: flags.deep });
  if (format === 'json') process.stdout.write(json({ cluster, ...SUMMARY.data(found) }));
  else if (format === 'prometheus') process.stdout.write(prometheusText([{ ...found, cluster }]));
  else process.stdout.write(statusText(found.status, found.consistency, { logs: Boolean(flags.verbose) }));
  return SUMMARY.needsAttention(found) ? EXIT.attention : EXIT.done;
}

async function statusOfSeveral(groups: string[], flags: StatusFlags, format: StatusFlags['format']): Promise<number> {
  if (flags.facts) throw new QuorateError('A file of facts is of one cluster', 'Give --cluster one group.');
  const runs = eachCluster(groups, { ...(await libraryOptions(flags)), deep: flags.deep }, look);
  if (format !== 'json' && format !== 'prometheus') await printLines(groups, runs, SUMMARY);
  const all = await Promise.all(runs);
  if (format === 'json') process.stdout.write(clustersJson(all, SUMMARY));
  if (format === 'prometheus') {
    const reports = all.flatMap((each) => ('result' in each ? [{ ...each.result, cluster: each.cluster }] : []));
    const failed = all.filter((each) => 'error' in each);
    process.stdout.write(
      prometheusText(
        reports,
        failed.map(({ cluster }) => cluster),
      ),
    );
    for (const { cluster, error } of failed)
      process.stderr.write(plain(`Error: ${cluster}: ${error.message}\n  → ${error.fix}\n`));
  }
  return worstExit(all, SUMMARY);
}
