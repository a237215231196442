import { posix } from 'node:path';
import type { Cluster } from '../model/cluster/cluster.js';
import { keyTypeOf } from '../model/facts/certificate.js';
import { type Facts, type HostFacts, hostFacts, type PkiFile, present } from '../model/facts/facts.js';
import { reviveIfMended } from '../model/simulate/members.js';
import { isRunning, simulateOwed } from '../model/simulate/owed.js';
import { isBehindCommand } from '../model/tls/company-ca.js';
import { ETCD } from '../model/tls/daemons.js';
import type { Need } from '../model/tls/leaves.js';
import { DAY_MS } from '../model/tls/trust.js';
import { listed, unique } from '../model/words.js';
import type { FileToWrite } from '../remote/files.js';
import type { Live, StepKind } from './step.js';
import { authorityOf, chainOf } from './support/authority.js';
import { checkAccepted, checkServed, type NewLeaf } from './support/handshakes.js';
import { refuseLinksToShared } from './support/links.js';

export interface Order extends Need {
  ca: string;
  /** Other hosts that keep a copy under the same path. */
  mirrors: string[];
  /** A host that has this certificate already, under the same path. It is copied with its key, and nothing is signed. */
  from?: string;
}

export interface IssueCertificates {
  host: string;
  service: string;
  orders: Order[];
  days: number;
}

export function orderKey(host: string, order: Order): string {
  return JSON.stringify([host, order]);
}

/** New leaves and keys. etcd reads them at its next handshake; a client owes a restart. */
export const issueCertificates: StepKind<IssueCertificates> = {
  kind: 'issue-certificates',
  sign: '+',
  keys: ({ orders }) => orders.flatMap(({ from, request }) => (from ? [] : (request.keySpec ?? []))),
  changesOnly: ({ host, service, orders }) =>
    service !== ETCD && orders.every(({ mirrors }) => mirrors.length === 0) ? host : undefined,
  staging: ({ host, service, orders }, before) =>
    !isRunning(hostFacts(before.facts, host), service) && orders.every((order) => order.mirrors.length === 0),

  describe({ service, orders }, before) {
    const uses = unique(
      orders.flatMap((order) => order.uses.map((use) => (use === 'spare' ? posix.parse(order.cert).name : use))),
    );
    const [first] = orders;
    if (first?.from) return `copy ${listed([first.cert, first.key])} from ${first.from}`;
    const holder = before.facts.caKeys.find((key) => key.ca === orders[0]?.ca);
    const what = `${listed(uses)} certificate${orders.length > 1 ? 's' : ''}${service === ETCD ? '' : ` for ${service}`}`;
    if (first && isBehindCommand(before, first.ca)) return `issue ${what} (signed by etcd_sign_command)`;
    return `issue ${what} (CA key ${holder?.host ? `on ${holder.host}` : `from ${holder?.path}`})`;
  },

  simulate({ host, service, orders, days }, facts, before) {
    const machine = hostFacts(facts, host);
    for (const [client, files] of readersOf(machine, service, orders)) simulateOwed(machine, client, files);
    for (const order of orders) {
      if (order.from) {
        const { pki } = hostFacts(before.facts, order.from);
        for (const part of ['cert', 'key'] as const) {
          const file = present(pki[order[part]], order[part]);
          machine.pki[order[part]] = { ...file, ...attributes(before.facts, host, order, part) };
        }
        continue;
      }
      const ca = present(facts.certificates[order.ca], 'CA');
      const id = `issued:${host}:${order.cert}:${Object.keys(facts.certificates).length}`;
      const notAfter = new Date(Math.min(Date.parse(facts.now) + days * DAY_MS, Date.parse(ca.notAfter))).toISOString();
      const names = {
        subject: `CN=${order.request.commonName}`,
        issuer: ca.subject,
        signedBy: unique([order.ca, ...ca.signedBy]),
      };
      const dates = { notBefore: new Date(Date.parse(facts.now) - 3_600_000).toISOString(), notAfter };
      facts.certificates[id] = {
        ...order.request,
        ...names,
        ...dates,
        fingerprint: id,
        keyId: id,
        isCa: false,
        keyType: keyTypeOf(order.request.keySpec),
      };
      for (const mirror of order.mirrors.map((name) => hostFacts(facts, name)))
        for (const [client, files] of readersOf(mirror, ETCD, [order])) simulateOwed(mirror, client, files);
      for (const holder of [host, ...order.mirrors]) {
        const { pki } = hostFacts(facts, holder);
        pki[order.cert] = { ...attributes(before.facts, holder, order, 'cert'), certs: [id] };
        pki[order.key] = {
          ...attributes(before.facts, holder, order, 'key'),
          certs: order.cert === order.key ? [id] : [],
          keyId: id,
        };
      }
    }
    if (service === ETCD) reviveIfMended(facts, before, host);
  },

  async run({ host, service, orders, days }, live) {
    const { before, journal } = live;
    await refuseLinksToShared(
      live,
      host,
      orders.flatMap((order) => [order.cert, order.key]),
    );
    const { issueCertificate } = await import('../pki/issue.js');
    const issued = await Promise.all(
      orders.map(async (order) => {
        if (order.from) return { ...order, pair: await pairOn(live, order.from, order) };
        const signed = live.signed?.pairs.get(orderKey(host, order));
        if (signed) return { ...order, pair: signed };
        const { cert, key } = await issueCertificate(await authorityOf(live, order.ca), { ...order.request, days });
        return { ...order, pair: { cert: `${cert.trim()}\n${chainOf(live, order.ca)}`, key } };
      }),
    );
    await Promise.all(issued.map((leaf) => checkAccepted(live, host, leaf)));
    await oweRestarts(live, host, service, orders);
    await journal.write(
      host,
      service,
      issued.flatMap((leaf) => filesOf(before, host, leaf)),
    );
    if (service === ETCD) await checkServed(live, host, issued);
    for (const mirror of unique(orders.flatMap((order) => order.mirrors))) {
      const copies = issued.filter((leaf) => leaf.mirrors.includes(mirror));
      await oweRestarts(live, mirror, ETCD, copies);
      await journal.write(
        mirror,
        '',
        copies.flatMap((leaf) => filesOf(before, mirror, leaf)),
      );
    }
  },
};

/** The clients that hold one of these certificates in memory, each with its files. vip-manager reads Patroni's. */
function readersOf({ clients }: HostFacts, service: string, orders: Order[]): Map<string, string[]> {
  const files = orders.map(({ cert }) => cert);
  const readers = new Map<string, string[]>();
  for (const { name, certFile } of clients) if (certFile && files.includes(certFile)) readers.set(name, [certFile]);
  return service === ETCD ? readers : readers.set(service, files);
}

async function oweRestarts({ before, journal }: Live, host: string, service: string, orders: Order[]): Promise<void> {
  const machine = hostFacts(before.facts, host);
  for (const [client, files] of readersOf(machine, service, orders))
    if (isRunning(machine, client)) await journal.owe(host, client, files);
}

async function pairOn({ fleet }: Live, host: string, need: Need): Promise<NewLeaf['pair']> {
  const [cert, key] = await Promise.all([fleet.pem(host, need.cert), fleet.pem(host, need.key)]);
  return { cert, key };
}

function attributes(facts: Facts, host: string, need: Need, part: 'cert' | 'key'): Pick<PkiFile, 'owner' | 'mode'> {
  const { pki, etcd } = hostFacts(facts, host);
  const like = need.like && hostFacts(facts, need.like.host).pki[need.like[part]];
  const user = need.user ?? (need.uses.includes('client') ? 'root' : (etcd?.user ?? 'root'));
  const { owner, mode } = like ?? pki[need[part]] ?? { owner: `${user}:`, mode: part === 'key' ? '600' : '644' };
  return { owner, mode };
}

function filesOf({ facts }: Cluster, host: string, leaf: NewLeaf): FileToWrite[] {
  const { cert, key } = leaf.pair;
  const keyFile = {
    path: leaf.key,
    data: leaf.cert === leaf.key ? cert + key : key,
    ...attributes(facts, host, leaf, 'key'),
  };
  return leaf.cert === leaf.key
    ? [keyFile]
    : [keyFile, { path: leaf.cert, data: cert, ...attributes(facts, host, leaf, 'cert') }];
}
