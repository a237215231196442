import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { untouched } from '../e2e/support.js';
import { type Cluster, type Host, type KeyPair, type Lab, type Result, waitFor } from '../lab/index.js';
import type { Setup } from './setup.js';

const EXIT_REFUSED = 3;
const STILL_MS = 1000;

/** quorate refused as the layout declares, and touched no host. */
export class Refused extends Error {}

/** Throws unless quorate has done the job. Only a refusal that gives the declared reason is a `Refused`. */
export function expectDone(args: string[], { code, stdout, stderr }: Result, reason: RegExp | undefined): void {
  if (code === 0) return;
  const output = stdout + stderr;
  if (code === EXIT_REFUSED && reason?.test(output)) throw new Refused(output);
  const how = code === EXIT_REFUSED ? 'was refused, with no reason that the layout declares' : `exited ${code}`;
  throw new Error(`quorate ${args.join(' ')} ${how}\n${output}`);
}

/** Three hosts with one layout's cluster, which the jobs work on in turn. */
export class Subject {
  /** Everything that quorate has printed. */
  readonly transcript: string[] = [];

  private constructor(
    readonly lab: Lab,
    readonly setup: Setup,
    readonly hosts: [Host, Host, Host],
    readonly cluster: Cluster,
    readonly ca: KeyPair | undefined,
  ) {}

  /** The installer builds a cluster on the first `founders` hosts. */
  static async install(lab: Lab, setup: Setup, founders: number): Promise<Subject> {
    const add = async (number: number) => {
      const name = setup.domain ? `node-${number}.${setup.domain}` : `node-${number}`;
      const host = await lab.addHost(name, { flavour: setup.flavour });
      await setup.prepare?.(host);
      return host;
    };
    const hosts = await Promise.all([add(1), add(2), add(3)]);
    const { cluster, ca } = await setup.install(lab, hosts.slice(0, founders));
    await cluster.assertHealthy(hosts.slice(0, founders));
    return new Subject(lab, setup, hosts, cluster, ca);
  }

  /** Before 3.4 there are no learners, so going from one voter to two loses quorum for a moment. */
  get hasLearners(): boolean {
    return this.setup.version >= '3.4';
  }

  inventoryName(host: Host): string {
    return this.setup.inventoryName?.(host) ?? host.name;
  }

  /** The inventory is written anew each time, as addresses change. */
  async quorate(args: string[]): Promise<Result> {
    const { lab, hosts, setup } = this;
    const inventory = setup.inventory?.(lab, hosts) ?? lab.inventory({ etcd: hosts });
    const result = await lab.quorate([...args, '-i', inventory]);
    this.transcript.push(`$ quorate ${args.join(' ')}\n${result.stdout}${result.stderr}`);
    return result;
  }

  /** With a `reason`, quorate may refuse for it. */
  async apply(playbookAndFlags: string[], reason?: RegExp): Promise<void> {
    const args = ['apply', ...playbookAndFlags, '--yes'];
    if (!reason) return expectDone(args, await this.quorate(args), undefined);

    await this.waitUntilStill();
    let result: Result | undefined;
    const touched = await untouched(this.hosts, async () => {
      result = await this.quorate(args);
    }).catch((error: Error) => error);
    if (touched && (!result || result.code === EXIT_REFUSED)) {
      throw new Error(`quorate ${args.join(' ')} did not leave the hosts as they were\n${touched.message}`);
    }
    expectDone(args, result as Result, reason);
  }

  /** After a boot, an etcd may be starting, or about to exit, through no act of quorate's. */
  private async waitUntilStill(): Promise<void> {
    const fingerprints = async () => (await Promise.all(this.hosts.map((host) => host.fingerprint()))).join();
    await waitFor('the hosts to be still', async () => {
      const before = await fingerprints();
      await sleep(STILL_MS);
      return before === (await fingerprints());
    });
  }

  /** What every job must leave: three voters of the layout's kind with the same data, and nothing for `converge` to do. */
  async expectSettled(): Promise<void> {
    await this.cluster.assertHealthy(this.hosts);
    const { revision } = await this.cluster.status(this.hosts[0]);
    const everything = ['get', '', '--prefix', `--rev=${revision}`];
    const [first, ...others] = await Promise.all(this.hosts.map((on) => this.cluster.etcdctl(everything, { on })));
    for (const data of others) expect(data === first, `the members agree at revision ${revision}`).to.equal(true);
    const { keeps } = this.setup;
    if (keeps) await Promise.all(this.hosts.map((host) => host.sh(keeps)));
    const plan = await this.quorate(['plan', '--detailed-exitcode']);
    expect(plan.code, `A second plan is not empty\n${plan.stdout}${plan.stderr}`).to.equal(0);
  }

  /** How many hosts run a member that commits a write. */
  async serving(): Promise<number> {
    const asked = this.hosts.map((on) => this.cluster.etcdctl(['put', 'serving', on.name], { on }));
    return (await Promise.allSettled(asked)).filter(({ status }) => status === 'fulfilled').length;
  }
}
