import { usableName } from '../../model/cluster/member-name.js';
import type { Member } from '../../model/facts/facts.js';
import { sameUrls } from '../../model/facts/urls.js';

/** The member list as it will be at this one join: etcd refuses a start with any other. Only the URLs must match. */
export function initialCluster(members: Member[], name: string, peerUrls: string[]): string {
  const entries: [string, string[]][] = [];
  for (const [i, member] of members.filter((each) => !sameUrls(each.peerUrls, peerUrls)).entries()) {
    const own = usableName(member.name);
    const free = own && own !== name && !entries.some(([taken]) => taken === own);
    entries.push([free ? own : `member-${i + 1}`, member.peerUrls]);
  }
  entries.push([name, peerUrls]);
  return entries
    .flatMap(([each, urls]) => urls.map((url) => `${each}=${url}`))
    .sort()
    .join();
}
