import { hostFacts } from '../model/facts/facts.js';
import { TEMPORARY_BIN, TEMPORARY_DIR, TEMPORARY_UNIT } from '../model/facts/temporary.js';
import { memberPlatform } from '../platforms/index.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import { setAsideScript } from './set-aside-data.js';
import { TEMPORARY_ETCD } from './start-temporary-voter.js';
import type { StepKind } from './step.js';
import { STOP_MS } from './stop-member.js';

export const stopTemporaryVoter: StepKind<{ host: string }> = {
  kind: 'stop-temporary-voter',
  sign: '-',
  describe: () => 'stop the temporary voter, remove its unit and rename its data aside',

  simulate({ host }, facts, before) {
    delete hostFacts(facts, host).temporaryUnit;
    // Outside a rebuild it has been removed by now, and no longer answers.
    const ids = before.rows.flatMap((row) => (row.verdict === 'temporary' ? [row.member?.id] : []));
    facts.answers = facts.answers.filter((answer) => !ids.includes(answer.memberId));
  },

  async run({ host }, { fleet }) {
    const platform = memberPlatform(TEMPORARY_ETCD);
    const script = `if ${sh`[ -e ${TEMPORARY_UNIT} ]`}; then
  { ${platform.stop(TEMPORARY_ETCD)}\n} && ${platform.disable(TEMPORARY_ETCD)} || exit
fi
${sh`rm -rf ${TEMPORARY_UNIT} ${TEMPORARY_DIR}.env ${TEMPORARY_DIR}.crt ${TEMPORARY_DIR}.bin ${TEMPORARY_BIN}`}
${setAsideScript([TEMPORARY_DIR])}`;
    await must(await fleet.shell(host), 'stop the temporary voter', script, { timeoutMs: STOP_MS });
  },
};
