// etcd reads its trusted CAs only at its start. This finds those that something other than quorate has changed since.

import { localAccess } from '../model/cluster/access.js';
import type { Facts, HostFacts, Installation } from '../model/facts/facts.js';
import { trustFileOf, trustFilesOf, urlsOf } from '../model/facts/settings.js';
import { dialOwn, parseUrl } from '../model/facts/urls.js';
import { certsIn, ETCD, leafAt, memberDaemon } from '../model/tls/daemons.js';
import { accepts } from '../model/tls/trust.js';
import type { Survey } from '../platforms/survey.js';
import type { Fleet } from '../remote/fleet.js';
import { sh } from '../remote/quote.js';
import { requestedCas } from '../remote/requested-cas.js';

/** The uptime is read before the date, so that a delay between them makes a file seem older, never newer. */
export function trustAgeSurvey(etcd: Installation | undefined): string {
  const files = etcd?.running ? trustFilesOf(etcd.settings) : [];
  if (files.length === 0) return '';
  const times = files.map((path) => sh`say changed ${path}; stat -L -c '%.3Y %.3Z' -- ${path}`);
  return ['say clock; read -r up _ </proc/uptime; echo "$up $(date +%s.%N)"', ...times].join('\n');
}

/** Marks such a member as owing a restart, with what it is known to have loaded. All hosts must have been read. */
export async function noticeStaleTrust(survey: Survey, facts: Facts, machine: HostFacts, fleet: Fleet): Promise<void> {
  const { etcd } = machine;
  if (!etcd?.startedAt) return;
  const [uptime = Number.NaN, now = Number.NaN] = survey.text('clock').split(' ').map(Number);
  const start = now - uptime + etcd.startedAt;
  const sinceStart = (time = Number.NaN): boolean => time > start && time <= now;

  for (const { key: path, text } of survey.all('changed')) {
    // A file that was moved into place keeps the time of its content, so the time of its inode counts too.
    const [written, touched] = text.split(' ').map(Number);
    const url =
      sinceStart(touched) && !machine.owed[ETCD]?.[path] ? portTrusting(facts, machine, etcd, path) : undefined;
    if (!url) continue;
    // Installers write the same content again, so the process is asked what it has. Failing that, the time must do.
    const subjects = await requestedCas(await fleet.shell(machine.name), url);
    const onFile = certsIn(machine, path).map((ca) => facts.certificates[ca]?.subjectDer);
    const differs = subjects ? subjects.toSorted().join() !== onFile.toSorted().join() : sinceStart(written);
    const refuses = refusesItself(facts, machine, path);
    if (!differs && !refuses) continue;
    const known = Object.values(facts.certificates).filter(
      ({ isCa, subjectDer = '' }) => isCa && subjects?.includes(subjectDer),
    );
    const held = subjects ? known.map(({ fingerprint }) => fingerprint) : certsIn(machine, path);
    const loaded = refuses ? held.filter((ca) => !certsIn(machine, path).includes(ca)) : held;
    machine.owed[ETCD] = { ...machine.owed[ETCD], [path]: loaded };
    const { files = [], fitting = true } = etcd.staleTrust ?? {};
    etcd.staleTrust = { files: [...files, path], fitting: fitting && keepsOwnCa(facts, machine, path, subjects) };
  }
}

/** Where the running process judges its callers by this file. */
function portTrusting(facts: Facts, machine: HostFacts, etcd: Installation, path: string): string | undefined {
  const settings = etcd.liveSettings ?? etcd.settings;
  const { url } = localAccess(facts, machine);
  if (trustFileOf(settings, 'client') === path && url.startsWith('https')) return url;
  const peer = urlsOf(settings, 'listen-peer-urls').find((each) => each.startsWith('https'));
  return peer && trustFileOf(settings, 'peer') === path ? `https://${dialOwn(parseUrl(peer))}` : undefined;
}

/** A port may be meant for certificates of another CA than the member's, so only a CA that was loaded can be missed. */
function keepsOwnCa(facts: Facts, machine: HostFacts, path: string, subjects: string[] | undefined): boolean {
  return memberDaemon(machine).leaves.every(({ cert }) => {
    const signers = leafAt(facts, machine, cert)?.signedBy ?? [];
    if (signers.some((ca) => certsIn(machine, path).includes(ca))) return true;
    return (
      signers.length > 0 && !signers.some((ca) => subjects?.includes(facts.certificates[ca]?.subjectDer ?? '') ?? true)
    );
  });
}

/** A new CA may have the old one's subject. The member then refuses its own certificate, which the file vouches for. */
function refusesItself(facts: Facts, machine: HostFacts, path: string): boolean {
  const isSound = ({ cert, key }: { cert: string; key: string }): boolean => {
    const leaf = leafAt(facts, machine, cert);
    return accepts(facts, certsIn(machine, path), leaf) && machine.pki[key]?.keyId === leaf?.keyId;
  };
  return machine.etcd?.silence?.kind === 'tls' && memberDaemon(machine).leaves.every(isSound);
}
