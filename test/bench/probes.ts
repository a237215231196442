import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installCluster, withLab } from '../lab/index.js';
import { installKubeadmCluster, watchApi } from '../lab/installers/kubeadm-cluster.js';
import { fill, members, oneJoinOver } from './jobs.js';
import { median, PEAK, runJob, timed, timedQuorate } from './measure.js';
import { withClients } from './planning.js';

/** What was measured, its figure, the target, and whether that is met. */
type Line = [string, string, string, boolean];

const CLI = join(import.meta.dirname, '../../dist/src/cli/main.js');

async function medianOf(runs: number, work: () => Promise<{ seconds: number }>) {
  const seconds: number[] = [];
  for (let i = 0; i < runs; i++) seconds.push((await work()).seconds);
  return median(seconds);
}

// A variable such as NODE_EXTRA_CA_CERTS slows every start of Node, which would flatter the ratios.
const node = (...args: string[]) =>
  timed(async () => {
    const run = spawnSync(process.execPath, args, {
      encoding: 'utf8',
      maxBuffer: 1e8,
      env: { PATH: process.env.PATH },
    });
    return { ...run, code: run.status };
  });

/** Measurements with no script to compare against. */
export const PROBES: Record<string, () => Promise<Line[]>> = {
  async help() {
    const turns = [];
    for (let i = 0; i < 41; i++) turns.push([await node('-e', ''), await node(CLI, '--help')]);
    const [bare, help] = [0, 1].map((side) => median(turns.map((turn) => turn[side].seconds)));
    return [
      [
        '`--help`',
        `${(help * 1000).toFixed(0)} ms; bare Node ${(bare * 1000).toFixed(0)} ms`,
        '2 × bare Node',
        help <= 2 * bare,
      ],
    ];
  },

  async inventory() {
    const dir = mkdtempSync(join(tmpdir(), 'quorate-bench-'));
    const listing = (hosts: number) => {
      const lines = Array.from(
        { length: hosts },
        (_, i) => `node-${i} ansible_host=10.0.${i >> 8}.${i & 255} zone=z${i % 3}`,
      );
      writeFileSync(join(dir, 'hosts'), `[etcd]\n${lines.slice(0, 3).join('\n')}\n[nodes]\n${lines.join('\n')}\n`);
      return medianOf(5, () => node(CLI, 'inventory', '--list', '-i', join(dir, 'hosts')));
    };
    const [few, many] = [await listing(500), await listing(5000)];
    rmSync(dir, { recursive: true });
    return [
      [
        '`inventory --list`, 500 and 5,000 hosts',
        `${few.toFixed(2)} s and ${many.toFixed(2)} s`,
        '10 ×',
        many <= 10 * few,
      ],
    ];
  },

  async planning() {
    const plan = (clients: number) =>
      withClients(clients, async (args) => {
        const runs = [];
        for (let i = 0; i < 3; i++) runs.push(await node(PEAK, CLI, ...args));
        return {
          seconds: median(runs.map((run) => run.seconds)),
          megabytes: Math.max(...runs.map((run) => run.megabytes)),
        };
      });
    const [few, many] = [await plan(50), await plan(500)];
    const ofMany = `${many.seconds.toFixed(1)} s, ${many.megabytes.toFixed(0)} MB of memory`;
    return [
      ['Plan a CA change, 5 members and 50 clients', `${few.seconds.toFixed(2)} s`, '2 s', few.seconds < 2],
      [
        'The same with 500 clients',
        ofMany,
        '15 × that, 200 MB',
        many.seconds <= 15 * few.seconds && many.megabytes < 200,
      ],
    ];
  },

  fleet: () =>
    withLab(async (lab) => {
      const hosts = [];
      for (let i = 1; i <= 10; i++) hosts.push(await lab.addHost(`etcd-${i}`));
      for (const host of hosts) await installCluster(lab, { hosts: [host] });
      const groups = Object.fromEntries(hosts.map((host, i) => [`c${i}`, [host]]));
      const inventory = lab.inventory({ etcd: hosts, ...groups });
      const status = (which: string) =>
        medianOf(5, () => timedQuorate(lab, ['status', '-i', inventory, '--cluster', which]));
      const [one, ten] = [await status('c0'), await status(Object.keys(groups).join())];
      return [
        [
          '`status` of 1 and of 10 one-member clusters',
          `${one.toFixed(2)} s and ${ten.toFixed(2)} s`,
          '3 ×',
          ten <= 3 * one,
        ],
      ];
    }),

  // One joiner, as the wait that etcd puts between two joins would hide the difference.
  async openssh() {
    const runs = { 'node-ssh': [], openssh: [] };
    for (let i = 0; i < 5; i++) {
      for (const transport of Object.keys(runs))
        runs[transport].push((await runJob(oneJoinOver(transport), 'quorate')).seconds);
    }
    const [usual, openssh] = Object.values(runs).map(median);
    return [
      [
        '1→2 over node-ssh and over OpenSSH',
        `${usual.toFixed(2)} s and ${openssh.toFixed(2)} s`,
        '1.2 ×',
        openssh <= 1.2 * usual,
      ],
    ];
  },

  kubeadm: () =>
    withLab(async (lab) => {
      const hosts = await Promise.all([1, 2, 3].map((n) => lab.addHost(`cp-${n}`, { flavour: 'containers' })));
      const cluster = await installKubeadmCluster(lab, hosts);
      const inventory = lab.inventory({ etcd: hosts, kube_control_plane: hosts });
      const [writer, api] = [await cluster.startWriter(), watchApi(lab, hosts)];
      const { seconds } = await timedQuorate(lab, [
        'apply',
        'redeploy-ca',
        '--yes',
        '--allow',
        'unmanaged-clients',
        '-i',
        inventory,
      ]);
      const [{ asked, unserved }, { lost }] = [await api.stop(), await writer.stop()];
      await cluster.assertHealthy(hosts);
      const figure = `${seconds.toFixed(0)} s; no API server was ready at ${unserved} of ${asked} looks`;
      return [
        [
          'CA change on kubeadm, 3 control planes',
          figure,
          'half of 9 × 35 s',
          seconds <= (9 * 35) / 2 && unserved + lost === 0,
        ],
      ];
    }),

  idle: () =>
    withLab(async (lab) => {
      const args = ['apply', '--yes', '-i', lab.inventory({ etcd: (await members(lab, 3)).hosts })];
      const seconds = await medianOf(7, () => timedQuorate(lab, args));
      return [['`apply` with nothing to do, 3 members', `${seconds.toFixed(2)} s`, '1.375 s', seconds <= 55 / 40]];
    }),

  // The step's own time, which is the most that it can add: other hosts are staged meanwhile.
  rehearsal: () =>
    withLab(async (lab) => {
      const { old, fresh } = await members(lab, 1, 3);
      const inventory = lab.inventory({ etcd: old, new_etcd: fresh });
      const { stdout } = await lab.quorate(['apply', '--yes', '--format', 'json', '-i', inventory]);
      const rehearsals = JSON.parse(stdout).steps.filter(({ kind }) => kind === 'rehearse-member');
      const seconds = median(rehearsals.map(({ ms }) => ms / 1000));
      return [['The rehearsal of a joiner', `${seconds.toFixed(2)} s`, '0.5 s', seconds <= 0.5]];
    }),

  dead: () =>
    withLab(async (lab) => {
      const { hosts } = await members(lab, 5);
      const plan = () => timedQuorate(lab, ['plan', '-i', lab.inventory({ etcd: hosts })]);
      const well = await medianOf(3, plan);
      for (const host of hosts.slice(3)) await host.powerOff();
      const dead = await medianOf(3, plan);
      return [
        [
          '`plan` for 5 members; with 2 powered off',
          `${well.toFixed(2)} s; ${dead.toFixed(2)} s`,
          'one 5 s timeout more',
          dead <= well + 5,
        ],
      ];
    }),

  doctor: () =>
    withLab(async (lab) => {
      const { hosts } = await members(lab, 3);
      const doctor = (exit: number) =>
        timed(async () => {
          const run = await lab.quorate(['doctor', '-i', lab.inventory({ etcd: hosts })]);
          return { ...run, code: run.code === exit ? 0 : 1 };
        });
      const well = await medianOf(3, () => doctor(0));
      for (const host of hosts.slice(1)) await host.powerOff();
      const dead = await medianOf(3, () => doctor(2));
      const figure = `${well.toFixed(2)} s; ${dead.toFixed(2)} s`;
      return [['`doctor` for 3 members; with 2 powered off', figure, '7 s', Math.max(well, dead) <= 7]];
    }),

  backup: () =>
    withLab(async (lab) => {
      const { cluster, hosts } = await members(lab, 1);
      await fill(lab, cluster, 1000);
      const args = [
        'apply',
        'backup',
        '--yes',
        '-e',
        `dest=${join(lab.dir, 'backup.db')}`,
        '-i',
        lab.inventory({ etcd: hosts }),
      ];
      const { seconds, megabytes } = await timedQuorate(lab, args);
      return [
        [
          '`backup` of a 1 GB database',
          `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB of memory`,
          '200 MB',
          megabytes < 200,
        ],
      ];
    }),
};
