import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import {
  CA_CERT,
  CA_DIR,
  CA_INDEX,
  CA_KEY,
  CA_SERIAL,
  ISSUED_DIR,
  OPENSSL_CONFIG,
  SIGNING_DIRS,
  SIGNING_PATHS,
} from '../model/facts/ca-directory.js';
import { hostFacts } from '../model/facts/facts.js';
import { caName } from '../model/tls/trust.js';
import { listed, unique } from '../model/words.js';
import { must } from '../remote/commands.js';
import type { FileToWrite } from '../remote/files.js';
import { sh } from '../remote/quote.js';
import type { Live, StepKind } from './step.js';
import { authorityOf, caPem } from './support/authority.js';
import { OPENSSL_CONFIG_TEXT } from './support/openssl-config.js';

interface WriteCaDirectory {
  host: string;
  /** The CA to sign with, and the others that a master must trust. Unset where the directory has them already. */
  authority?: { ca: string; alongside: string[] };
  /** Directories of issued certificates, and archives of an earlier CA, that the installer would hand out again. */
  outdated: string[];
}

/** Leaves openshift-ansible all that it signs with. Of its own files, only the CA's certificate and key are replaced. */
export const writeCaDirectory: StepKind<WriteCaDirectory> = {
  kind: 'write-ca-directory',
  sign: '+',

  describe({ authority, outdated }, before) {
    const what = authority ? `put ${caName(before, authority.ca)} and its key in ${CA_DIR}` : `complete ${CA_DIR}`;
    const aside = outdated.length > 0 ? `, and set aside ${listed(outdated.map((path) => posix.basename(path)))}` : '';
    return `${what}, for openshift-ansible${aside}`;
  },

  simulate({ host, authority, outdated }, facts) {
    const machine = hostFacts(facts, host);
    const stays = (path: string): boolean => !outdated.includes(path) && !outdated.includes(posix.dirname(path));
    machine.signingPaths = unique([...(machine.signingPaths ?? []).filter(stays), ...SIGNING_PATHS]);
    machine.pki = Object.fromEntries(Object.entries(machine.pki).filter(([path]) => stays(path)));
    facts.caKeys = facts.caKeys.filter((key) => key.host !== host || stays(key.path));
    if (!authority) return;
    const { ca, alongside } = authority;
    machine.pki[CA_CERT] = { owner: 'root:root', mode: '644', certs: [ca, ...alongside] };
    machine.pki[CA_KEY] = { owner: 'root:root', mode: '600', certs: [], keyId: facts.certificates[ca]?.keyId };
    const others = facts.caKeys.filter((key) => key.host !== host || key.path !== CA_KEY);
    facts.caKeys = [...others, { ca, host, path: CA_KEY }];
  },

  async run({ host, authority, outdated }, live) {
    const shell = await live.fleet.shell(host);
    const pair = authority ? await filesOf(authority, live) : [];
    const lacking = await must(shell, `prepare ${CA_DIR}`, prepareScript(outdated));
    const defaults = [
      { path: OPENSSL_CONFIG, data: OPENSSL_CONFIG_TEXT },
      { path: CA_INDEX, data: '' },
      // The installer begins at 01, and this CA may have used those numbers on a host that is lost.
      { path: CA_SERIAL, data: `02${randomBytes(8).toString('hex').toUpperCase()}\n` },
    ];
    await live.journal.write(host, '', [...defaults.filter(({ path }) => lacking.split('\n').includes(path)), ...pair]);
  },
};

async function filesOf({ ca, alongside }: { ca: string; alongside: string[] }, live: Live): Promise<FileToWrite[]> {
  const { cert, key } = await authorityOf(live, ca);
  // openssl signs with the first certificate, and the installer gives a master the whole file.
  const bundle = [`${cert.trim()}\n`, ...alongside.map((each) => caPem(live, each))].join('');
  return [
    { path: CA_KEY, data: key, mode: '600' },
    { path: CA_CERT, data: bundle },
  ];
}

/** Prints the files that are missing. An archive goes before its directory, which is what shows that it is outdated. */
function prepareScript(outdated: string[]): string {
  const paths = outdated.flatMap((path) => (path.endsWith('.tgz') ? [path] : [`${path}.tgz`, path]));
  return sh`mkdir -p ${posix.dirname(CA_DIR)} && mkdir -p -m 700 ${CA_DIR} ${SIGNING_DIRS} || exit
aside=${ISSUED_DIR}.quorate-$(date -u +%Y%m%dT%H%M%S)
for path in ${paths}; do
  [ ! -e "$path" ] || { mkdir -p -m 700 "$aside" && mv --backup=numbered -- "$path" "$aside"; } || exit
done
for path in ${[OPENSSL_CONFIG, CA_INDEX, CA_SERIAL]}; do [ -e "$path" ] || echo "$path"; done`;
}
