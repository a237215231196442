// Faults that slow one member down. Each holds it back, and none uses up the machine's CPU, disk or network.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Host } from './host.js';
import { waitFor } from './process.js';

/** Ends the fault. */
export type Mend = () => Promise<unknown>;

function pidOn(host: Host): number {
  const { cluster } = host.lab;
  const etcd = host.etcdProcesses().find(({ clusterId }) => !cluster || clusterId === cluster.id);
  if (!etcd) throw new Error(`No etcd runs on ${host.name}`);
  return etcd.pid;
}

/** Each of etcd's syncs takes this much longer. strace holds the thread at the system call. */
export async function slowDisk(host: Host, ms: number): Promise<Mend> {
  const delay = ['-e', 'trace=fdatasync,fsync', '-e', `inject=fdatasync,fsync:delay_enter=${ms * 1000}`];
  const tracer = host.lab.spawn('strace', ['-f', '-o', '/dev/null', ...delay, '-p', String(pidOn(host))]);
  await waitFor('strace to attach', () => tracer.output().includes('attached'), { intervalMs: 20 });
  return () => {
    tracer.child.kill('SIGKILL');
    return tracer.done;
  };
}

type Switch = (paused: boolean) => void;

/** What can be paused: etcd by a signal, or the whole host, as a hypervisor would. */
export const pausing = {
  process(host: Host): Switch {
    const pid = pidOn(host);
    return (paused) => process.kill(pid, paused ? 'SIGSTOP' : 'SIGCONT');
  },
  host(host: Host): Switch {
    return (paused) => writeFileSync(join(host.cgroup, 'cgroup.freeze'), paused ? '1' : '0');
  },
};

/** Pauses for this share of each period. */
export function stutter(pause: Switch, share: number, periodMs = 500): Mend {
  let going = true;
  const loop = (async () => {
    while (going) {
      pause(true);
      await sleep(share * periodMs);
      pause(false);
      await sleep((1 - share) * periodMs);
    }
  })();
  // After a failed test, the loop ends when its host has gone.
  loop.catch(() => {});
  return () => {
    going = false;
    return loop;
  };
}

/** Drops this share of the peer traffic that reaches the host or leaves it, on the lab's bridge. */
export async function lossyLink(host: Host, share: number): Promise<Mend> {
  const rules = ['iifname', 'oifname'].map(
    (side) => `${side} ${host.port} numgen random mod 100 < ${Math.round(share * 100)} drop`,
  );
  // Traffic with the operator does not pass this hook.
  const input = `table bridge lossy { chain lose { type filter hook forward priority 0; ${rules.join('; ')}; }; }\n`;
  const { code, stderr } = await host.lab.exec('nft', ['-f', '-'], { input });
  if (code !== 0) throw new Error(`nft: ${stderr}`);
  return () => host.lab.heal();
}

/** Lets the host send its peers so little that their packets queue. SSH goes round the queue. */
export async function narrowLink(host: Host, kilobits: number): Promise<Mend> {
  const operator = host.lab.network.addresses(1)[0];
  await host.sh(`tc qdisc add dev eth0 root handle 1: htb default 2
    tc class add dev eth0 parent 1: classid 1:1 htb rate 1gbit quantum 1514
    tc class add dev eth0 parent 1: classid 1:2 htb rate ${kilobits}kbit quantum 1514
    tc filter add dev eth0 parent 1: protocol ip u32 match ip dst ${operator} flowid 1:1`);
  return () => host.sh('tc qdisc del dev eth0 root');
}
