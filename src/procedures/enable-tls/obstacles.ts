// Why TLS cannot be enabled on a cluster, now or at all.
import { clientsWithinReach, everyVoterUp, mayChangeMembers, withinReach } from '../../model/checks/health.js';
import { selfSignedFileOf } from '../../model/cluster/auto-tls.js';
import { type Cluster, type HostRow, hostRows, managedRows } from '../../model/cluster/cluster.js';
import type { Installation } from '../../model/facts/facts.js';
import { parseUrl } from '../../model/facts/urls.js';
import { blocker, type Finding } from '../../model/plan.js';
import { caChange } from '../../model/tls/ca-change.js';
import { isPlain, listenersOn } from '../../model/tls/plain.js';
import { memberTlsFiles } from '../../platforms/first-certificates.js';
import { specOf } from '../../platforms/pods.js';
import { caHosts } from '../ca-change/begin.js';

const FINISH_FIRST = 'Finish that first: quorate apply';

export function obstaclesToTls(cluster: Cluster): Finding[] {
  const unable = mayChangeMembers(cluster);
  if (unable.length > 0) return unable;
  const down = everyVoterUp(cluster, 'enabling TLS needs every member');
  const members = hostRows(cluster).filter(({ member }) => member);
  const findings = [
    ...(down.length > 0 ? down : members.flatMap(({ machine }) => withinReach(machine))),
    ...cluster.rows
      .filter(({ verdict, member }) => verdict === 'joining' || (member?.learner && verdict !== 'temporary'))
      .map(({ name }) => blocker('learner-in-the-way', null, `${name} is half way through its join`, FINISH_FIRST)),
    ...managedRows(cluster).flatMap((row) => (row.machine.etcd ? obstaclesInConfig(row, row.machine.etcd) : [])),
    ...clientsWithinReach(cluster, () => true).filter(({ severity }) => severity === 'blocker'),
  ];
  if (caChange(cluster)) findings.push(blocker('unfinished-work', null, 'A change of CA is under way', FINISH_FIRST));
  if (caHosts(cluster).length === 0) {
    const message = 'No host that etcd_ca_hosts names is in the inventory and reachable';
    findings.push(blocker('ca-hosts', null, message, 'Correct etcd_ca_hosts.'));
  }
  return findings;
}

function obstaclesInConfig({ name }: HostRow, etcd: Installation): Finding[] {
  const { settings, service } = etcd;
  const refuse = (message: string, fix: string): Finding[] => [blocker('tls-obstacle', name, message, fix)];
  if (selfSignedFileOf(settings, 'peer') || selfSignedFileOf(settings, 'client'))
    return refuse(
      'It signs its own certificates (auto-tls), and enable-tls does not replace those',
      'If its URLs are all http://, take auto-tls and peer-auto-tls out of its config. Otherwise restore a backup onto hosts that are set up with a CA.',
    );
  if (settings['listen-client-http-urls'] && listenersOn(settings, 'client').some(isPlain))
    return refuse(
      'With listen-client-http-urls, etcd cannot serve plain HTTP and TLS on one port, so its clients could not move in turn',
      'Take that setting out of its config and restart it, and put it back with https:// afterwards.',
    );
  if (!memberTlsFiles(etcd))
    return refuse(
      `${service} mounts no directory that could hold its certificates`,
      'Give the pod a hostPath volume such as /etc/etcd, at the same path as on the host.',
    );
  if (probesClientPort(etcd))
    return refuse(
      `A probe in ${service} may use the client port, and the kubelet would kill etcd once that takes only TLS`,
      'Set listen-metrics-urls to http://127.0.0.1:2381, and have the probes get /health there.',
    );
  return [];
}

function probesClientPort({ files, settings }: Installation): boolean {
  const ports = listenersOn(settings, 'client').flatMap((url) => (isPlain(url) ? [parseUrl(url).port] : []));
  const containers = files.flatMap((file) => (file.syntax === 'manifest' ? specOf(file).containers : []));
  return containers
    .flatMap(({ livenessProbe, startupProbe }) => [livenessProbe, startupProbe])
    .some((probe) => ports.length > 0 && (probe?.exec || ports.includes(Number(probe?.httpGet?.port))));
}
