// Asks a Patroni node through its REST API, and commands it through patronictl, which knows how to log in there.

import type { Client } from '../../model/facts/facts.js';
import type { PatroniState } from '../../model/facts/patroni.js';
import { sh } from '../../remote/quote.js';
import type { Shell } from '../../remote/shell.js';
import { httpGet } from '../http.js';

/** Patroni's default ttl. */
const SILENCE_SECONDS = 30;
const PRIMARY_ROLES = ['master', 'primary', 'standby_leader'];

export interface PatroniReply {
  state: PatroniState;
  /** Both in seconds, by the host's clock. Patroni before 2.1.1 does not say when it last reached etcd. */
  now: number;
  sawEtcdAt?: number;
}

/** `url` is that of `/patroni`. */
export async function askPatroni(shell: Shell, url: string): Promise<PatroniReply> {
  const { status, date, body } = await httpGet(shell, url);
  if (status !== 200) throw new Error(`it answers with status ${status}`);
  const reply = JSON.parse(body);
  const [now, sawEtcdAt] = [date / 1000, reply.dcs_last_seen];
  const state = {
    paused: reply.pause === true,
    primary: reply.state === 'running' && PRIMARY_ROLES.includes(reply.role),
    postgresRuns: reply.state === 'running',
    hasLeader: !reply.cluster_unlocked,
    reachesEtcd: sawEtcdAt === undefined || now - sawEtcdAt <= SILENCE_SECONDS,
  };
  return { state, now, sawEtcdAt };
}

/** A script that runs patronictl with Patroni's own variables, as a unit may pass the passwords that way. */
export function patronictl({ file, handle: { unit = '', program = 'patronictl' } }: Client, args: string[]): string {
  return sh`pid=$(systemctl show -p MainPID -- ${unit} | cut -d= -f2)
program=${program}; [ -x "$program" ] || program=patronictl
cat "/proc/$pid/environ" 2>/dev/null | tr '\\0' '\\n' | {
  while IFS= read -r line; do case $line in PATRONI_*=*) export "$line" ;; esac; done
  PATH=$PATH:/usr/local/bin exec "$program" -c ${file} ${args}
}`;
}

/** A script that prints "paused" if the config in etcd says so. The rest of that config may hold passwords. */
export function pauseInEtcd(client: Client): string {
  return `config=$(${patronictl(client, ['show-config'])}) || exit
if printf '%s\\n' "$config" | grep -q '^pause: true'; then echo paused; fi`;
}
