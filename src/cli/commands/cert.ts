import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type ClientCertificate, clientCertificate } from '../../index.js';
import { messageOf, QuorateError } from '../../model/errors.js';
import { listed } from '../../model/words.js';
import { sh } from '../../remote/quote.js';
import { EXIT } from '../exit.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { plain } from '../render/plain.js';

type Paths = Record<'cert' | 'key' | 'ca', string>;

const ANOTHER_DIRECTORY = 'Give --out another directory, or move that file away.';

export async function cert(name: string, flags: CommonFlags & { out: string; days?: number }): Promise<number> {
  const paths = pathsFor(name, flags.out);
  const taken = [paths.key, paths.cert].find((path) => existsSync(path));
  if (taken) throw new QuorateError(`${taken} exists, and is not replaced`, ANOTHER_DIRECTORY);
  const issued = await clientCertificate({ ...(await libraryOptions(flags)), name, days: flags.days });
  await save(issued, flags.out, paths);

  const { notAfter, acceptedBy, endpoints } = issued;
  const lines = [
    `Issued a client certificate ${name ? `for ${name}` : 'without a common name'}, valid until ${notAfter.split('T')[0]}.`,
    acceptedBy.length > 0 ? `Accepted by ${listed(acceptedBy)}.` : 'No member is up, so it was not tried.',
    '',
    sh`export ETCDCTL_CERT=${paths.cert}`,
    sh`export ETCDCTL_KEY=${paths.key}`,
    sh`export ETCDCTL_CACERT=${paths.ca}`,
    sh`export ETCDCTL_ENDPOINTS=${endpoints.join()}`,
  ];
  process.stdout.write(plain(`${lines.join('\n')}\n`));
  return EXIT.done;
}

/** A common name may hold anything, such as a slash, or be `ca`. */
function pathsFor(name: string, dir: string): Paths {
  const stem = (name || 'client').replace(/[^\p{L}\p{N}_.@-]|^[.-]/gu, '_').replace(/^ca$/i, '$&-client');
  return { cert: join(dir, `${stem}.crt`), key: join(dir, `${stem}.key`), ca: join(dir, 'ca.crt') };
}

/** All files or none. */
async function save(issued: ClientCertificate, dir: string, paths: Paths): Promise<void> {
  const written: string[] = [];
  try {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const hasCa = existsSync(paths.ca);
    if (hasCa && (await readFile(paths.ca, 'utf8')).replace(/\s/g, '') !== issued.ca.replace(/\s/g, ''))
      throw new QuorateError(`${paths.ca} holds another CA, and is not replaced`, ANOTHER_DIRECTORY);
    for (const part of hasCa ? (['key', 'cert'] as const) : (['key', 'cert', 'ca'] as const)) {
      await writeFile(paths[part], issued[part], { flag: 'wx', mode: part === 'key' ? 0o600 : 0o644 });
      written.push(paths[part]);
    }
  } catch (error) {
    await Promise.all(written.map((path) => rm(path)));
    if (error instanceof QuorateError) throw error;
    throw new QuorateError(`${dir} cannot be written: ${messageOf(error)}`, 'Give --out another directory.', {
      cause: error,
    });
  }
}
