import { type Diagnosis, eachCluster, doctor as examine } from '../../index.js';
import { count, unique } from '../../model/words.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { doctorText } from '../render/doctor-text.js';
import { json } from '../render/plain.js';
import { clustersJson, printLines, type Summary, worstExit } from '../several.js';

const SUMMARY: Summary<Diagnosis> = {
  command: 'doctor',
  needsAttention: ({ findings }) => findings.some(({ severity }) => severity !== 'info'),
  data: (diagnosis) => diagnosis,
  line({ findings, measured }) {
    const bySeverity = unique(findings.map(({ severity }) => severity)).map((severity) => {
      const codes = unique(findings.filter((each) => each.severity === severity).map(({ code }) => code));
      return `${severity}: ${codes.join(', ')}`;
    });
    return [`${count(measured.length, 'member')} measured`, ...bySeverity].join(' · ');
  },
};

export async function doctor(flags: CommonFlags & { json?: boolean; window?: number }): Promise<number> {
  const options = { ...(await libraryOptions(flags)), window: flags.window };
  if (flags.cluster && flags.cluster.length > 1) {
    const runs = eachCluster(flags.cluster, options, examine);
    if (!flags.json) await printLines(flags.cluster, runs, SUMMARY);
    const all = await Promise.all(runs);
    if (flags.json) process.stdout.write(clustersJson(all, SUMMARY));
    return worstExit(all, SUMMARY);
  }
  const diagnosis = await examine(options);
  process.stdout.write(flags.json ? json({ cluster: options.cluster, ...diagnosis }) : doctorText(diagnosis));
  return SUMMARY.needsAttention(diagnosis) ? EXIT.attention : EXIT.done;
}
