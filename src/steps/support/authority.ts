import { readFile } from 'node:fs/promises';
import { QuorateError } from '../../model/errors.js';
import { present } from '../../model/facts/facts.js';
import { unique } from '../../model/words.js';
import type { Authority } from '../../pki/issue.js';
import { must } from '../../remote/commands.js';
import { sh } from '../../remote/quote.js';
import type { Live } from '../step.js';

type Signing = Pick<Live, 'before' | 'fleet' | 'authorities' | 'signed'>;

export function caPem(live: Signing, ca: string): string {
  const pem = live.authorities.get(ca)?.cert ?? live.signed?.cas.get(ca) ?? live.before.facts.certificates[ca]?.pem;
  return `${present(pem, `CA ${ca}`).trim()}\n`;
}

/** A CA with its key, read into memory from wherever the key is. */
export async function authorityOf(live: Signing, ca: string): Promise<Authority> {
  const made = live.authorities.get(ca);
  if (made) return made;
  const place = live.before.facts.caKeys.find((key) => key.ca === ca);
  if (!place) throw new QuorateError('The CA key is no longer where the plan found it', 'Plan again.');
  const { host, path, entry } = place;
  let key: string;
  if (host === null) key = await readFile(path, 'utf8');
  else if (entry) key = await must(await live.fleet.shell(host), `read ${path}`, sh`tar -xzOf ${path} -- ${entry}`);
  else key = await live.fleet.pem(host, path);
  return { cert: caPem(live, ca), key };
}

/** A CA that stands below a root that the members trust must go along with its leaves. */
export function chainOf(live: Signing, ca: string): string {
  const { certificates } = live.before.facts;
  const intermediates = unique([ca, ...(certificates[ca]?.signedBy ?? [])]).filter(
    (each) => certificates[each]?.subject !== certificates[each]?.issuer,
  );
  return intermediates.map((each) => caPem(live, each)).join('');
}
