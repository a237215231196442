import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Lab, waitFor, withLab } from '../lab/index.js';
import { script } from '../lab/process.js';
import type { Job } from './jobs.js';

export const PEAK = `--import=data:text/javascript,process.on('exit',()=>process.stderr.write('peak='+process.resourceUsage().maxRSS))`;

export const median = (values: number[]) => [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(work: () => Promise<{ code: number | null; stdout: string; stderr: string }>) {
  const began = performance.now();
  const { code, stdout, stderr } = await work();
  if (code !== 0) throw new Error(`It exited ${code}:\n${stdout}${stderr}`);
  const seconds = (performance.now() - began) / 1000;
  return { seconds, megabytes: (Number(/peak=(\d+)/.exec(stderr)?.[1]) * 1024) / 1e6 };
}

export function timedQuorate(lab: Lab, args: string[]) {
  return timed(() => lab.quorate(args, { env: { NODE_OPTIONS: PEAK } }));
}

/** Sends the operator's SSH through a relay that holds each packet back. */
export async function slowDown(lab: Lab, ms: number) {
  const ips = lab.hosts.map((host) => host.ip);
  const relay = lab.spawn(process.execPath, [join(import.meta.dirname, 'slow-link.mjs'), String(ms / 2), ...ips]);
  await waitFor('the relay', () => JSON.stringify(relay.output()).includes('listening'));
  const blocks = ips.map((ip, i) => `Host ${ip}\n  HostName 127.0.0.1\n  Port ${2200 + i}\n  HostKeyAlias ${ip}\n`);
  writeFileSync(lab.ssh.config, blocks.join('') + readFileSync(lab.ssh.config, 'utf8'));
}

/** One run of a job in a lab of its own, under the writer, judged by etcdctl. */
export function runJob(job: Job, by: 'script' | 'quorate') {
  return withLab(
    async (lab) => {
      const { cluster, voters, script: expert, quorate } = await job.prepare(lab);
      if (job.linkMs) await slowDown(lab, job.linkMs);
      // What the set-up wrote, and the last lab freed, would otherwise stall the members' shared disk in mid-run.
      await script('sync -f "$1"', lab.dir);
      // etcd takes no new member until five seconds after its last change.
      await sleep(5500);
      const writer = await cluster.startWriter(20);
      const env = { SSH_CONFIG: lab.ssh.config };
      const run =
        by === 'script'
          ? await timed(() => lab.exec('bash', [join(import.meta.dirname, 'expert.sh'), ...expert], { env }))
          : await timedQuorate(lab, ['apply', ...quorate, '--yes']);
      await cluster.assertHealthy(voters);
      const { lost, longestGapMs } = await writer.stop();
      if (lost > 0) throw new Error(`${job.title}, by ${by}, lost ${lost} writes`);
      return { ...run, gap: longestGapMs / 1000 };
    },
    { fsync: true },
  );
}
