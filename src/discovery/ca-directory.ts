import { CA_ARCHIVES, ISSUED_DIR, SIGNING_PATHS } from '../model/facts/ca-directory.js';
import type { HostFacts } from '../model/facts/facts.js';
import type { Survey } from '../platforms/survey.js';
import { sh } from '../remote/quote.js';

/** One certificate of each host's directory shows which CA the directory is from. */
export const CA_DIRECTORY_SURVEY: string = sh`for path in ${[...SIGNING_PATHS, ...CA_ARCHIVES]}; do
  [ ! -e "$path" ] || say signing "$path"
done
show ${ISSUED_DIR}/*/peer.crt ${ISSUED_DIR}/*/*client.crt`;

export function readCaDirectory(survey: Survey, machine: HostFacts): void {
  const paths = survey.all('signing').map(({ key }) => key);
  if (paths.length > 0) machine.signingPaths = paths;
}
