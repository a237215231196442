import type { Likeness } from '../model/facts/certificate.js';
import { keyTypeOf } from '../model/facts/certificate.js';
import type { Facts } from '../model/facts/facts.js';
import { daysFrom } from '../model/tls/trust.js';
import type { StepKind } from './step.js';
import { storeCa } from './store-ca.js';

export interface CreateCa extends Likeness {
  host: string;
  commonName: string;
  days: number;
  /** The playbook is there to make a CA, so that is no risk. */
  asked?: boolean;
  /** The certificates that no present CA can sign, in words. */
  needed?: string[];
}

/** What stands for the CA's fingerprint in the plan that makes it. */
export function plannedCa(commonName: string): string {
  return `planned:${commonName}`;
}

/** Adds a CA that does not exist yet to the facts, and gives what stands for its fingerprint. */
export function simulateCa(facts: Facts, { commonName, days, keySpec, subjectDer }: Omit<CreateCa, 'host'>): string {
  const ca = plannedCa(commonName);
  const names = {
    commonName,
    subject: `CN=${commonName}`,
    issuer: `CN=${commonName}`,
    organizations: [],
    dnsNames: [],
    ips: [],
  };
  const dates = { notBefore: facts.now, notAfter: daysFrom(facts.now, days) };
  const usages = { isCa: true, serverAuth: true, clientAuth: true };
  facts.certificates[ca] = {
    ...names,
    ...dates,
    ...usages,
    fingerprint: ca,
    keyId: ca,
    keyType: keyTypeOf(keySpec),
    keySpec,
    subjectDer,
    signedBy: [ca],
  };
  return ca;
}

export const createCa: StepKind<CreateCa> = {
  kind: 'create-ca',
  sign: '+',
  keys: ({ keySpec }) => (keySpec ? [keySpec] : []),
  describe: ({ commonName, days }) => `create the new CA, ${commonName}, valid for ${days} days`,

  simulate(params, facts, before) {
    storeCa.simulate({ host: params.host, ca: simulateCa(facts, params) }, facts, before);
  },

  async run({ host, commonName, days, keySpec, subjectDer }, live) {
    const ca = plannedCa(commonName);
    const { createAuthority } = await import('../pki/issue.js');
    live.authorities.set(ca, await createAuthority({ commonName, days, keySpec, subjectDer }));
    await storeCa.run({ host, ca }, live);
  },
};
