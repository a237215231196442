// What is left of the v2 API in a member's data. It takes no lock and writes nothing, so etcd may be running:
// `etcdutl check v2store` is for a member that is stopped, and few hosts have one that is new enough.
import type { Settings } from '../model/facts/facts.js';
import { walDirOf } from '../model/facts/paths.js';
import { dataDirOf } from '../model/facts/settings.js';
import type { Stores } from '../model/facts/stores.js';
import { sh } from '../remote/quote.js';
import type { Survey } from './survey.js';

/** Limits on a host's answer. What they hide comes to light in the look that follows a raft snapshot. */
const MOST_KEYS = 1000;
const MOST_LOG_BYTES = 256 * 1024;

/** The v2 store keeps its clients' keys under /1, and its users and roles under /2. */
const TOP_ENTRY = '/(1|2/(users|roles))/[^"/]+';

// A v2 request in the log, as protobuf: the entry's index and length, then the request's ID, method and path.
const VARINT = String.raw`[\200-\377]*[\001-\177]`;
const REQUEST_ON_HOST = String.raw`\030${VARINT}"${VARINT}\010${VARINT}\022(\003PUT|\004POST|\006DELETE|\004QGET|\004SYNC)\032(${VARINT}/[^"]*)?`;
const REQUEST = new RegExp(
  String.raw`\x18(${VARINT})"${VARINT}\x08${VARINT}\x12.(PUT|POST|DELETE|QGET|SYNC)\x1a(?:${VARINT}(/[^\x00\n\x18]*))?`,
  'gs',
);
/** etcd up to 3.5 publishes a member's name and the cluster version by v2 requests. */
const OWN_PATH = /^\/0\/(version|members\/\w+\/attributes)$/;

/** A raft snapshot and a WAL file are each named for two numbers, of which the second is an index in the log. */
export function v2Survey(settings: Settings): string {
  const dir = dataDirOf(settings);
  return sh`(
export LC_ALL=C
index() { echo $((0x$(basename -- "$1" | cut -c 18-33))); }
snap=; for f in ${dir}/member/snap/*-*.snap; do [ ! -f "$f" ] || snap=$f; done
at=0; [ -z "$snap" ] || at=$(index "$snap")
say v2-snapshot; echo "$at"
say v2-keys; [ -z "$snap" ] || grep -aoE ${`"Path":"${TOP_ENTRY}"`} "$snap" | head -n ${MOST_KEYS}
set --
for f in ${walDirOf(settings) ?? `${dir}/member/wal`}/*-*.wal; do
  [ -f "$f" ] || continue
  if [ "$(index "$f")" -le "$at" ]; then set -- "$f"; else set -- "$@" "$f"; fi
done
say v2-log
[ $# = 0 ] || cat -- "$@" | tr -s '\\000' | grep -azoE "$(printf ${REQUEST_ON_HOST})" | tail -c ${MOST_LOG_BYTES} | base64
) 2>/dev/null`;
}

/** The keys in the last raft snapshot, with the log since then played over them. */
export function v2StoreIn(survey: Survey): Stores {
  const snapshotIndex = Number(survey.text('v2-snapshot'));
  const keys = new Set([...survey.text('v2-keys').matchAll(/^"Path":"(.*)"$/gm)].map(([, path = '']) => path));
  const log = Buffer.from(survey.text('v2-log'), 'base64').toString('latin1');
  let v2Requests: Stores['v2Requests'];
  for (const [, index = '', method, bytes = ''] of log.matchAll(REQUEST)) {
    if (numberIn(index) <= snapshotIndex) continue;
    const path = Buffer.from(bytes, 'latin1').toString();
    v2Requests = method === 'PUT' && OWN_PATH.test(path) ? (v2Requests ?? 'own') : 'clients';
    const [top] = new RegExp(`^${TOP_ENTRY}`).exec(path) ?? [];
    if (top && (method === 'PUT' || method === 'POST')) keys.add(top);
    if (top && method === 'DELETE' && path.replace(/\/$/, '') === top) keys.delete(top);
  }
  // etcd's own check does not see a hidden key, whose name begins with an underscore.
  const seen = [...keys].filter((path) => !path.includes('/_'));
  return { v2Keys: seen.map(asClientsNameIt).sort(), v2Requests };
}

function asClientsNameIt(path: string): string {
  return path.replace(/^\/1/, '').replace(/^\/2\/(user|role)s\//, 'the $1 ');
}

function numberIn(varint: string): number {
  return Buffer.from(varint, 'latin1').reduceRight((value, byte) => value * 128 + (byte % 128), 0);
}
