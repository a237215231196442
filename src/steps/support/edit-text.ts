import { QuorateError } from '../../model/errors.js';
import { nextManifest, parkedPath } from '../../platforms/pods.js';
import { must } from '../../remote/commands.js';
import { readFile } from '../../remote/files.js';
import { flush } from '../../remote/flush.js';
import type { Shell } from '../../remote/shell.js';

const BOM = '\xEF\xBB\xBF';

export interface HostText {
  /** One character for each byte, so that whatever an edit leaves alone comes back as it was. */
  text: string;
  encode(edited: string): Buffer;
}

/** The host's own copy of a config file. The one in the facts has its secrets masked. */
export async function readForEdit(shell: Shell, path: string): Promise<HostText> {
  const raw = (await readFile(shell, path))?.toString('latin1');
  if (raw === undefined)
    throw new QuorateError(`${shell.host}: ${path} is not there`, 'Put it there if it should be, and plan again.');
  const mark = raw.startsWith(BOM) ? BOM : '';
  return { text: raw.slice(mark.length), encode: (edited) => Buffer.from(mark + edited, 'latin1') };
}

/** Where a static pod's manifest is now: earlier steps may have parked it, or put it in place. */
export function locateManifest(shell: Shell, path: string): Promise<string> {
  return must(shell, `find ${path}`, `${nextManifest(path)}\nprintf %s "$next"`);
}

/** The copy of a manifest that can be edited without the kubelet restarting the pod at once. */
export async function parkedCopy(shell: Shell, path: string): Promise<string> {
  const copy = `cp -p -- "$live" "$parked.new" && ${flush('"$parked.new"')} && mv -f -- "$parked.new" "$parked"`;
  await must(shell, `copy ${path}`, `${nextManifest(path)}\n[ "$next" = "$parked" ] || { ${copy}; }`);
  return parkedPath(path);
}
