import { setTimeout as sleep } from 'node:timers/promises';
import { accessFromAfar, localAccess } from '../model/cluster/access.js';
import { blueprintFor } from '../model/cluster/blueprint.js';
import { type Cluster, type HostRow, hostRows } from '../model/cluster/cluster.js';
import type { HostFacts } from '../model/facts/facts.js';
import { peerUrlsOf } from '../model/facts/settings.js';
import { temporaryPorts } from '../model/facts/temporary.js';
import { hostOf, hostPort, isSpecific, parseUrl, type Url } from '../model/facts/urls.js';
import { memo } from '../model/memo.js';
import type { Fleet } from '../remote/fleet.js';
import { reach } from '../remote/reach.js';
import { askEtcd, isAnswer } from './ask-etcd.js';

const TWIN_MS = 200;

/** Questions that one host asks of another. Each is asked once, so they can begin while a dead host is waited for. */
export class CrossChecks {
  private readonly asked = new Map<string, Promise<void>>();

  constructor(private readonly fleet: Fleet) {}

  async run(cluster: Cluster): Promise<void> {
    const { facts } = cluster;
    const live = hostRows(cluster).filter((row) => row.answer?.host === row.name);
    const work: Promise<void>[] = [];
    const probe = (from: HostFacts, urls: string[]): void => void work.push(this.probe(from, urls));

    for (const { member, answer, host, machine, verdict } of cluster.rows) {
      if (!member || (answer?.host && verdict !== 'moved' && verdict !== 'unknown')) continue;
      if (verdict === 'moved' && !host?.broken) {
        work.push(...live.map((row) => this.lookForTwin(row, member.peerUrls)));
        continue;
      }
      for (const row of live) probe(row.machine, member.peerUrls);
      const [via] = live;
      const access = via && accessFromAfar(facts, via.machine, member);
      if (answer || !access || machine?.etcd?.running) continue;
      const ask = async (): Promise<void> => {
        const reply = await askEtcd(this.fleet, access, null);
        if (isAnswer(reply) && reply.memberId === member.id) facts.answers.push(reply);
      };
      work.push(memo(this.asked, access.url, ask));
    }

    // Root's certificate may have turned up on another host since a member was asked.
    for (const { name, machine, answer } of live.filter((row) => row.answer?.denied)) {
      const access = localAccess(facts, machine);
      const ask = async (): Promise<void> => {
        const reply = await askEtcd(this.fleet, access, name);
        if (isAnswer(reply)) facts.answers = facts.answers.map((each) => (each === answer ? reply : each));
      };
      if (access.holder) work.push(memo(this.asked, `${name} as root`, ask));
    }

    const joiners = hostRows(cluster).filter((row) => row.host.wanted && !row.machine.unreachable && !row.up);
    for (const joiner of joiners) {
      const blueprint = blueprintFor(cluster, joiner);
      for (const row of blueprint ? live : []) {
        probe(row.machine, peerUrlsOf(blueprint?.settings ?? {}));
        probe(joiner.machine, row.relocation?.peerUrls.filter((url) => isSpecific(hostOf(url))) ?? []);
      }
    }

    // A temporary voter would listen on another port of a survivor.
    const port = temporaryPorts(cluster.desired).peer;
    for (const row of cluster.desired.vars.etcd_temporary_voter ? live : []) {
      const urls = live.filter((other) => other !== row).flatMap((other) => other.member?.peerUrls ?? []);
      probe(
        row.machine,
        urls.map((url) => `https://${hostPort({ host: hostOf(url), port })}`),
      );
    }
    await Promise.all(work);
  }

  private async probe(from: HostFacts, urls: string[]): Promise<void> {
    const ask = async (target: Url): Promise<void> => {
      from.reach[hostPort(target)] = await reach(await this.fleet.shell(from.name), target);
    };
    await Promise.all(
      urls.map(parseUrl).map((target) => memo(this.asked, `${from.name} ${hostPort(target)}`, () => ask(target))),
    );
  }

  /** Silence at an old address takes seconds to prove, but a twin would answer about as fast as the witness itself. */
  private async lookForTwin({ machine, member }: HostRow, oldUrls: string[]): Promise<void> {
    await Promise.race([
      this.probe(machine, oldUrls),
      this.probe(machine, member?.peerUrls ?? []).then(() => sleep(TWIN_MS)),
    ]);
  }
}
