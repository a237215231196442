// test/fixtures/format-1 holds files as a real run wrote them. Every later release must open them: never rewrite them.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { planText } from '../../src/cli/render/plan-text.js';
import { CertificateReader } from '../../src/discovery/certificates.js';
import { readState } from '../../src/discovery/state.js';
import { loadInventory } from '../../src/inventory/index.js';
import { interpret } from '../../src/model/cluster/cluster.js';
import { QuorateError, Refusal } from '../../src/model/errors.js';
import { hostFacts } from '../../src/model/facts/facts.js';
import { readFacts } from '../../src/planner/facts-file.js';
import { desiredFor, readPlan, revalidate, savePlan, sealPlan } from '../../src/planner/plan-file.js';
import { loadPlaybook } from '../../src/planner/playbook.js';
import { statusOf } from '../../src/planner/status.js';
import type { Survey } from '../../src/platforms/survey.js';
import { planFor, type Spec, world } from '../support/world.js';

const fixture = (name: string) => join(import.meta.dirname, '../fixtures/format-1', name);
const text = (name: string) => readFileSync(fixture(name), 'utf8');
const { desired } = await loadInventory({ inventory: [fixture('hosts.ini')], extraVars: [] });

let dir: string;
const file = (content: string) => {
  writeFileSync(join(dir, 'file.json'), content);
  return join(dir, 'file.json');
};
const failure = (work: Promise<unknown>) =>
  work.then(
    () => expect.fail('it was accepted'),
    (error) => error,
  );

describe('stored files', () => {
  before(() => {
    dir = mkdtempSync(join(tmpdir(), 'quorate-stored-'));
  });
  after(() => rmSync(dir, { recursive: true }));

  describe('of format version 1', () => {
    it('opens facts, and a plan that still holds for them', async () => {
      const cluster = interpret(desired, await readFacts(fixture('facts.json'), desired));
      expect(cluster.rows.map(({ verdict }) => verdict)).to.deep.equal(['healthy', 'healthy', 'healthy', 'new']);
      const saved = await readPlan(fixture('plan.json'));
      expect(desiredFor(saved, desired)).to.equal(saved.desired);
      expect(revalidate(saved, saved, cluster, saved.definition).steps.map(({ kind }) => kind)).to.include(
        'promote-member',
      );
    });

    it('opens an intent and the note of an owed restart', () => {
      const { bootId, uptime } = JSON.parse(text('owed.json'));
      const { outgoing } = JSON.parse(text('intent.json'));
      const read = (boot: string, startedAt: number, namedUnit?: string) => {
        const machine = { ...hostFacts(world().facts, 'etcd-1'), namedUnit };
        Object.assign(machine.etcd ?? {}, { startedAt });
        const files = [
          { path: '/var/lib/quorate/intents/ca-change.json', text: text('intent.json') },
          { path: '/var/lib/quorate/owed/etcd.json', text: text('owed.json') },
        ];
        readState({ allFiles: () => files, text: () => boot } as unknown as Survey, machine, new CertificateReader());
        return machine;
      };
      expect(read(bootId, uptime - 5).intents[0]).to.deep.include({ kind: 'ca-change', outgoing });
      expect(read(bootId, uptime - 5).owed).to.deep.equal({ etcd: { '/etc/etcd/ca.crt': outgoing } });
      // That release kept the notes of every unit in one place.
      expect(read(bootId, uptime - 5, 'etcd-events')).to.deep.equal({
        ...read(bootId, uptime - 5),
        namedUnit: 'etcd-events',
      });
      expect(read(bootId, uptime + 60).owed).to.deep.equal({});
      expect(read('another boot', 1).owed).to.deep.equal({});
    });
  });

  for (const [name, read] of [
    ['plan.json', readPlan],
    ['facts.json', (path: string) => readFacts(path, desired)],
  ] as const) {
    it(`reads ${name} the same with a BOM, CRLF and tabs`, async () => {
      const saved = `\ufeff${JSON.stringify(JSON.parse(text(name)), null, '\t').replaceAll('\n', '\r\n')}`;
      expect(await read(file(saved))).to.deep.equal(await read(fixture(name)));
    });

    it(`says what is wrong with a bad ${name}`, async () => {
      for (const [content, cause] of [
        [text(name).slice(0, 500), 'it is not JSON'],
        ['null', 'must be object'],
        ['{"formatVersion": 1}', 'must have required property'],
        ['{"formatVersion": 2}', 'from a newer quorate'],
        ['['.repeat(1e5) + ']'.repeat(1e5), 'nested more than 32 deep'],
        [' '.repeat(65 * 2 ** 20), 'larger than 64 MiB'],
      ] as const) {
        const error = await failure(read(file(content)));
        expect(error).to.be.instanceOf(QuorateError);
        expect(error.message).to.include(cause);
      }
    });
  }

  it('refuses facts with any one value spoilt, or plans from them', async () => {
    const facts = JSON.parse(text('facts.json'));
    const seen = new Set<string>();
    const spoil = async (parent: Record<string, unknown>, where: string) => {
      for (const [key, value] of Object.entries(parent)) {
        // Each kind of place once: the keys of lists and maps all count as the same.
        const place = `${where}.${/^[a-z][a-zA-Z]*$/.test(key) ? key : '*'}`;
        if (!seen.has(place)) {
          seen.add(place);
          parent[key] = null;
          const read = await readFacts(file(JSON.stringify(facts)), desired).catch((error) => {
            expect(error, place).to.be.instanceOf(QuorateError);
          });
          const cluster = read && interpret(desired, read);
          if (cluster)
            expect(planText(planFor(cluster), statusOf(cluster), { reasons: true, diffs: true }), place).not.to.include(
              'undefined',
            );
          parent[key] = value;
        }
        if (value && typeof value === 'object') await spoil(value as never, place);
      }
    };
    await spoil(facts, '');
    expect(seen.size).to.be.above(100);
  });

  describe('a saved plan', () => {
    const made: Spec = { faults: { 'etcd-4': 'new' } };
    const applyTo = async (now: Spec, change: (changed: ReturnType<typeof world>) => void = () => {}) => {
      const { cluster } = world(made);
      const path = join(dir, 'plan.json');
      await savePlan(path, sealPlan(planFor(cluster), cluster, loadPlaybook('converge')));
      const saved = await readPlan(path);
      const later = world(now);
      change(later);
      return revalidate(saved, saved, interpret(desiredFor(saved, later.desired), later.facts), saved.definition);
    };
    const refusal = async (work: Promise<unknown>) => {
      const error = await failure(work);
      expect(error).to.be.instanceOf(Refusal);
      return error.message;
    };

    it('holds under a new leader', async () => {
      expect((await applyTo({ ...made, leader: 'etcd-3' })).steps).to.deep.equal((await applyTo(made)).steps).and.not.be
        .empty;
    });

    it('keeps a variable that -e set over the inventory, unless -e now says otherwise', async () => {
      const inventory = join(dir, 'hosts.ini');
      writeFileSync(
        inventory,
        `${text('hosts.ini')}\n[etcd:vars]\netcd_client_port=2379\n[all:vars]\netcd_cert_days=90\n`,
      );
      const load = (...extraVars) => loadInventory({ inventory: [inventory], extraVars });
      const then = await load('etcd_cert_days=30 etcd_client_port=4001');
      const cluster = interpret(then.desired, await readFacts(fixture('facts.json'), then.desired));
      const path = join(dir, 'plan.json');
      await savePlan(path, sealPlan(planFor(cluster), cluster, loadPlaybook('converge'), then.extraVars));
      const saved = await readPlan(path);
      const applied = async (...args) => {
        const now = await load(...args);
        return desiredFor(saved, now.desired, now.extraVars);
      };

      expect((await applied()).vars.etcd_cert_days).to.equal(30);
      expect((await applied('etcd_cert_days=30')).hosts[0].vars.etcd_client_port).to.equal(4001);
      expect(await refusal(applied('etcd_cert_days=60'))).to.include('The plan is stale');
    });

    it('is refused once edited', async () => {
      const edited = text('plan.json').replace('"learner": true', '"learner": false');
      expect(await refusal(readPlan(file(edited)))).to.include('was edited after it was made');
    });

    it('is refused for another cluster', async () => {
      const other = applyTo(made, ({ facts }) => {
        for (const answer of facts.answers) answer.clusterId = 'abc';
      });
      expect(await refusal(other)).to.include('made for another cluster');
    });

    it('is refused once the members, a verdict or the inventory have changed', async () => {
      expect(await refusal(applyTo({ faults: { 'etcd-4': 'joining' } }))).to.include('member e33638d3b94e9014');
      expect(await refusal(applyTo({ faults: { 'etcd-4': 'new', 'etcd-2': 'stopped' } }))).to.include(
        'the verdict on etcd-2',
      );
      expect(await refusal(applyTo({ faults: { 'etcd-5': 'new' } }))).to.include(
        'the inventory has changed for etcd-5 and etcd-4',
      );
    });

    it('is blocked by a pre-flight check that fails now', async () => {
      const plan = await applyTo(made, ({ facts }) => {
        hostFacts(facts, 'etcd-4').listening.push({ address: '0.0.0.0', port: 2380 });
      });
      expect(plan.steps).to.have.length(0);
      expect(plan.findings.map(({ message }) => message)).to.include('Port 2380 is in use');
    });
  });
});
