// What can happen to a run. None of it needs quorate's help.
import type { Host, Lab } from '../lab/index.js';
import type { Watched } from '../support/watch.js';
import type { Scene } from './stories.js';

export interface Blow {
  /** It waits for a step whose summary is like this. */
  during?: RegExp;
  /** It may cost quorum, whatever quorate does. */
  outage?: boolean;
  /** Runs before the apply, and gives the blow itself, whose argument is the host of the current step. */
  prepare(lab: Lab, scene: Scene, run: () => Watched): Promise<{ strike(host: Host): unknown; mend(): unknown }>;
}

const WRITES = /^(copy|write|issue|save|store|send|change|record|set|stop \S+, copy|(add|drop) .*CA) /;
const WRITTEN = ['/etc/etcd', '/var/lib/quorate'];

export const BLOWS: Record<string, Blow> = {
  sigkill: {
    prepare: async (_lab, _scene, run) => ({ strike: () => run().child.kill('SIGKILL'), mend() {} }),
  },

  'cut-ssh': {
    during: WRITES,
    prepare: async (lab) => ({
      // This resets the operator's connections, in the lab's own namespace.
      strike: (host) => lab.exec('ss', ['--kill', '--tcp', 'dst', `${host.ip}:22`]),
      mend() {},
    }),
  },

  'power-off-target': {
    outage: true,
    prepare: async (lab) => ({
      strike: (host) => host.powerOff(),
      mend: () => Promise.all(lab.hosts.map((host) => host.powerOn())),
    }),
  },

  'power-off-leader': {
    outage: true,
    async prepare(lab, { cluster, hosts }) {
      // Midway through a restore, or a join without learners, nobody leads.
      const leads = async (host: Host) => {
        const { id, leader } = await cluster.status(host);
        return id === leader ? host : Promise.reject();
      };
      const leader = await Promise.any(hosts.map(leads)).catch(() => hosts[0] as Host);
      return { strike: () => leader.powerOff(), mend: () => Promise.all(lab.hosts.map((host) => host.powerOn())) };
    },
  },

  partition: {
    outage: true,
    prepare: async (lab) => ({
      strike: (host) =>
        lab.partition(
          [host],
          lab.hosts.filter((other) => other !== host),
        ),
      mend: () => lab.heal(),
    }),
  },

  'full-disk': {
    during: WRITES,
    async prepare(lab) {
      const each = (work: (host: Host, dir: string, copy: string) => Promise<unknown>) =>
        Promise.all(lab.hosts.flatMap((host) => WRITTEN.map((dir, i) => work(host, dir, `/run/copy-${i}`))));
      // A disk that can shrink goes over each directory, and what was written to it is moved back afterwards.
      await each((host, dir, copy) =>
        host.sh(`mkdir -p ${dir} ${copy}; mount -t tmpfs -o size=1g small ${copy}
          find ${dir} -mindepth 1 -maxdepth 1 ! -name 'quorate-temporary' ! -name '*.quorate-*' -exec cp -a -t ${copy} {} +
          chown --reference=${dir} ${copy}; chmod --reference=${dir} ${copy}
          if [ -e ${dir}/quorate-temporary ]; then umount ${copy}; else mount --bind ${copy} ${dir}; fi`),
      );
      const mounted = (dir: string, script: string) => `mountpoint -q ${dir} || exit 0; ${script}`;
      return {
        strike: () =>
          each((host, dir) =>
            host.sh(mounted(dir, `mount -o remount,size=8m ${dir}; cat /dev/zero >${dir}/filler || true`)),
          ),
        mend: () =>
          each((host, dir, copy) =>
            host.sh(
              mounted(
                dir,
                `rm -f ${dir}/filler; umount -l ${dir}; rm -rf ${dir}/intents ${dir}/owed; cp -a ${copy}/. ${dir}; umount -l ${copy}`,
              ),
            ),
          ),
      };
    },
  },
};
