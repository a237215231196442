import { setImmediate as aMoment } from 'node:timers/promises';
import { expect } from 'chai';
import { compareHashes } from '../../../src/discovery/hashes.js';
import { world } from '../../support/world.js';

/** Compares over members that note what they are asked. */
async function compare(dbBytes) {
  const { cluster } = world({ members: 3 });
  for (const { answer } of cluster.rows) answer.dbBytes = dbBytes;
  const asked = [];
  const fleet = {
    shell: async (host) => ({ run: async (script) => asked.push(`${host} ${script}`) }),
    etcd: async ({ via }) => ({
      status: async () => ({ revision: via === 'etcd-2' ? 7 : 9 }),
      read: async () => asked.push(`${via} has caught up`),
      async hashKV(revision) {
        asked.push(`${via} begins at ${revision}`);
        await aMoment();
        asked.push(`${via} ends`);
        return { hash: 1, compactRevision: 0 };
      },
    }),
  };
  expect(await compareHashes(cluster, fleet)).to.include({ agree: true, revision: 7 });
  return asked;
}

describe('comparing key-value hashes', () => {
  const hosts = ['etcd-1', 'etcd-2', 'etcd-3'];
  const turnOf = (host) => [`${host} begins at 7`, `${host} ends`, `${host} has caught up`];

  it('holds up one member at a time', async () => {
    expect(await compare(20_000)).to.deep.equal(hosts.flatMap(turnOf));
  });

  it('reads a large database into the page cache first', async () => {
    const reading = (host) => `${host} cat -- /var/lib/etcd/member/snap/db >/dev/null`;
    expect(await compare(1e9)).to.deep.equal(hosts.flatMap((host) => [reading(host), ...turnOf(host)]));
  });
});
