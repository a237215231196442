import type { ConfigFile, Settings } from '../../model/facts/facts.js';
import { isSecure, listenersOn } from '../../model/tls/plain.js';
import { listed } from '../../model/words.js';
import { isAllowedSetting } from './allowed.js';

/** Without one of these, etcd starts empty, out of reach, or open to anyone. Tuning may be taken out on purpose. */
const VITAL =
  /^(name|(data|wal)-dir|listen-(peer|client)-urls|advertise-client-urls|.*(cert|key|ca)-file|.*cert-auth|.*auto-tls)$/;
/** etcd's images for some architectures set this themselves. */
const FROM_THE_IMAGE = 'unsupported-arch';
const NAMED_AT_MOST = 4;

/**
 * How a member's files differ from its process in a way that no edit would explain, as when one was cut off by a full
 * disk. `unknowable` are the settings that only a start would settle.
 */
export function damageIn(
  files: ConfigFile[],
  written: Settings,
  live: Settings,
  unknowable: string[],
): string | undefined {
  // A member that has only begun its change to TLS may be taken back.
  const idle = listenersOn(live, 'peer').some(isSecure)
    ? []
    : Object.keys(live).filter((name) => name.startsWith('peer-'));
  const names = Object.keys(live).filter(
    (name) => ![...unknowable, ...idle, FROM_THE_IMAGE].includes(name) && live[name] !== 'false',
  );
  const unfinished = files.findLast(({ text }) => !/(^|\n)\s*$/.test(text));
  const cut = names.find((name) => {
    const value = written[name]?.replace(/^["']/, '');
    return value && value !== live[name] && live[name]?.startsWith(value) && unfinished?.text.endsWith(value);
  });
  if (cut) return `${unfinished?.path} ends in the middle of its ${cut}`;

  // Where a file stops in mid line, any loss counts.
  const lost = names.filter(
    (name) => written[name] === undefined && (VITAL.test(name) || (unfinished && isAllowedSetting(name))),
  );
  if (lost.length === 0) return undefined;
  const more = lost.length - NAMED_AT_MOST;
  const what = listed([...lost.slice(0, NAMED_AT_MOST), ...(more > 0 ? [`${more} more`] : [])]);
  return `its process has ${what}, which ${listed(files.map(({ path }) => path))} no longer give${files.length > 1 ? '' : 's'}`;
}
