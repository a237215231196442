import type { Installation, Member } from '../facts/facts.js';
import { peerUrlsOf } from '../facts/settings.js';
import { hostOf, isSpecific } from '../facts/urls.js';
import { listed } from '../words.js';

/** How the config of a member that runs has been damaged since its start, if it has. */
export function damageTo(etcd: Installation, member: Member | undefined): string | undefined {
  if (!etcd.running) return undefined;
  if (etcd.missingFile) return `${etcd.missingFile} is missing`;
  return etcd.damage ?? (member && damageToConfigFile(etcd, member));
}

/** A process does not show what it has read from a config file, but the member list shows part of that. */
function damageToConfigFile({ files, settings }: Installation, member: Member): string | undefined {
  const file = files.find(({ syntax }) => syntax === 'yaml');
  if (!file) return undefined;
  const last = peerUrlsOf(settings).at(-1) ?? '';
  const isCut = member.peerUrls.some((url) => url !== last && url.startsWith(last)) && file.text.endsWith(last);
  if (isCut) return `${file.path} ends in the middle of its peer URL`;
  const isRemote = (urls: string[]): boolean => urls.some((url) => isSpecific(hostOf(url)));
  const needed = [
    ...(isRemote(member.peerUrls) ? ['listen-peer-urls'] : []),
    ...(isRemote(member.clientUrls) ? ['listen-client-urls', 'advertise-client-urls'] : []),
    ...['', 'peer-'].flatMap((port) => (settings[`${port}cert-file`] ? [`${port}key-file`] : [])),
  ];
  const lost = needed.filter((name) => !settings[name]);
  return lost.length > 0 ? `${file.path} no longer gives its ${listed(lost)}` : undefined;
}
