import { expect } from 'chai';
import { straysAmong } from '../../src/discovery/releases.js';
import { carryOver } from '../../src/model/releases/carry.js';
import { takesSetting } from '../../src/model/releases/lookup.js';
import { SERIES, SETTINGS } from '../../src/model/releases/table.js';

describe('settings that are carried to another minor version', () => {
  it('become feature gates beside those that are set, and flags again on the way back', () => {
    const old = { 'experimental-initial-corrupt-check': 'true', 'feature-gates': 'LeaseCheckpoint=false' };
    const gates = 'LeaseCheckpoint=false,InitialCorruptCheck=true';
    expect(carryOver(old, { from: '3.6.18', to: '3.7.5' }).before).to.deep.equal({
      'experimental-initial-corrupt-check': '',
      'feature-gates': gates,
    });
    expect(carryOver({ 'feature-gates': gates }, { from: '3.6.18', to: '3.5.37' }).before).to.deep.equal({
      'experimental-enable-lease-checkpoint': 'false',
      'experimental-initial-corrupt-check': 'true',
      'feature-gates': '',
    });
  });

  it('never override a successor that is set', () => {
    const both = { 'experimental-compaction-batch-limit': '1', 'compaction-batch-limit': '2' };
    expect(carryOver(both, { from: '3.6.18', to: '3.7.5' }).before).to.deep.equal({
      'experimental-compaction-batch-limit': '',
    });
  });

  it('count an empty value as unset', () => {
    const given = { 'experimental-compaction-batch-limit': '1', 'compaction-batch-limit': '' };
    expect(carryOver(given, { from: '3.6.18', to: '3.7.5' }).before).to.include({ 'compaction-batch-limit': '1' });
  });

  it('are named where nothing takes their place', () => {
    const given = { debug: 'true', 'log-package-levels': 'etcdmain=DEBUG' };
    expect(carryOver(given, { from: '3.4.23', to: '3.5.37' })).to.deep.equal({
      before: { debug: '', 'log-level': 'debug', 'log-package-levels': '' },
      after: {},
      lost: ['log-package-levels'],
    });
  });

  it('leave a member able to start after each edit, for every setting and every move', () => {
    const minors = Object.keys(SERIES);
    const moves = minors.slice(1).flatMap((to, i) => [
      { from: minors[i], to },
      { from: to, to: minors[i] },
    ]);
    const unknownTo = (version, settings) =>
      Object.keys(settings).filter((name) => settings[name] && !takesSetting(version, name, settings[name]));
    for (const { from, to } of moves) {
      for (const [name, { value = 'true' }] of Object.entries(SETTINGS)) {
        if (!takesSetting(from, name, value)) continue;
        const given = { [name]: name === 'feature-gates' ? 'InitialCorruptCheck=true' : value };
        const { before, after } = carryOver(given, { from, to });
        const between = { ...given, ...before };
        const unknown = [unknownTo(from, between), unknownTo(to, between), unknownTo(to, after)];
        expect(unknown.flat(), `${name} from ${from} to ${to}`).to.deep.equal([]);
      }
    }
  });
});

describe("the members in a member's database", () => {
  it('are compared with the list by ID and by role', () => {
    const member = (id, learner = false) => ({ id, learner, name: '', peerUrls: [], clientUrls: [] });
    expect(
      straysAmong([member('a'), member('b', true), member('c')], [member('a'), member('b'), member('d')]),
    ).to.deep.equal([
      { id: 'c', stored: 'member' },
      { id: 'b', stored: 'learner' },
      { id: 'd', stored: 'absent' },
    ]);
  });
});
