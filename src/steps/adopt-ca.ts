import { hostFacts } from '../model/facts/facts.js';
import { ADOPTED_CA_DIR, adoptedCaPath, MAKE_STATE_DIR } from '../model/facts/intent.js';
import { listed } from '../model/words.js';
import { must } from '../remote/commands.js';
import { sh } from '../remote/quote.js';
import { plannedCa, simulateCa } from './create-ca.js';
import type { StepKind } from './step.js';
import { caPem } from './support/authority.js';

export interface AdoptCa {
  host: string;
  /** It tells when the CA was adopted, as the name of one of quorate's own tells when that was made. */
  name: string;
  /** The CA that signs, and then those above it. It is `plannedCa(name)` where only the signer's answer will show it. */
  cas: string[];
  /** The certificates for whose sake the cluster moves, where the playbook has not asked for that. */
  needed?: string[];
}

/** How long a CA that has not been seen yet is taken to last. */
const PRESUMED_DAYS = 36_500;

/** Notes on a host which CA the cluster is given, so that a later run knows it without etcd_ca_file. It stores no key. */
export const adoptCa: StepKind<AdoptCa> = {
  kind: 'adopt-ca',
  sign: '+',
  staging: () => true,

  describe({ cas }, { facts }) {
    const names = cas.flatMap((ca) => facts.certificates[ca] ?? []).filter(({ pem }) => pem);
    const what = listed(names.map(({ commonName, subject }) => commonName || subject));
    return `note the new CA, ${what || 'which etcd_sign_command signs with'}, in ${ADOPTED_CA_DIR}`;
  },

  simulate({ host, name, cas }, facts) {
    if (cas.includes(plannedCa(name))) simulateCa(facts, { commonName: name, days: PRESUMED_DAYS });
    hostFacts(facts, host).pki[adoptedCaPath(name)] = { owner: 'root:root', mode: '644', certs: cas };
  },

  async run({ host, name, cas }, live) {
    const script = MAKE_STATE_DIR + sh` && mkdir -p -m 700 ${ADOPTED_CA_DIR}`;
    await must(await live.fleet.shell(host), 'make room for the CA', script);
    const data = cas.map((ca) => caPem(live, ca)).join('');
    await live.journal.write(host, '', [{ path: adoptedCaPath(name), data }]);
  },
};
