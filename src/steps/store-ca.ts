import { type Facts, hostFacts, present } from '../model/facts/facts.js';
import { MAKE_STATE_DIR, STATE_DIR } from '../model/facts/intent.js';
import { caName } from '../model/tls/trust.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import type { StepKind } from './step.js';
import { authorityOf } from './support/authority.js';

export interface StoreCa {
  host: string;
  ca: string;
  /** Where the installer keeps it. The default is quorate's own directory. */
  paths?: { cert?: string; key: string };
}

function pathsOf({ ca, paths }: StoreCa, facts: Facts): { cert?: string; key: string } {
  const { commonName, keyId } = present(facts.certificates[ca], 'CA');
  const name = /^quorate-[\w.@-]+$/.test(commonName) ? commonName : keyId.slice(0, 16);
  return paths ?? { cert: `${STATE_DIR}/ca/${name}.crt`, key: `${STATE_DIR}/ca/${name}.key` };
}

/** Puts a CA and its key on a host. */
export const storeCa: StepKind<StoreCa> = {
  kind: 'store-ca',
  sign: '+',
  staging: () => true,
  describe: ({ ca, paths }, before) =>
    `store the key of ${caName(before, ca)} ${paths ? `as ${paths.key}` : `in ${STATE_DIR}/ca`}`,

  simulate(params, facts) {
    const { host, ca } = params;
    const { pki } = hostFacts(facts, host);
    const { cert, key } = pathsOf(params, facts);
    if (cert) pki[cert] = { owner: 'root:root', mode: '644', ...pki[cert], certs: [ca] };
    pki[key] = { owner: 'root:root', mode: '600', ...pki[key], certs: [], keyId: facts.certificates[ca]?.keyId };
    facts.caKeys = [...facts.caKeys.filter((each) => each.host !== host || each.path !== key), { ca, host, path: key }];
  },

  async run(params, live) {
    const { host } = params;
    const authority = await authorityOf(live, params.ca);
    const { cert, key } = pathsOf(params, live.after.facts);
    const mode = hostFacts(live.before.facts, host).pki[key] ? undefined : '600';
    if (!params.paths)
      await must(
        await live.fleet.shell(host),
        'make room for the CA',
        MAKE_STATE_DIR + sh` && mkdir -p -m 700 ${STATE_DIR}/ca`,
      );
    await live.journal.write(host, '', [
      { path: key, data: authority.key, mode },
      ...(cert ? [{ path: cert, data: authority.cert }] : []),
    ]);
  },
};
