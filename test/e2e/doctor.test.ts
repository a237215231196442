// One plain story. Every other fault is planted in test/extended/doctor-*.test.ts.
import { expect } from 'chai';
import { pausing, stutter } from '../lab/faults.js';
import { doctorTest, expectNothingLost, fillTo, findingOf, onEach, patient } from './doctor-support.js';
import { untouched } from './support.js';

/** Other labs run beside this one, and can really starve any of its hosts. The extended tests allow no such finding. */
const besidesStarvation = (expected: string[]) => (found: string[]) => {
  expect(found.filter((each) => expected.includes(each) || !each.startsWith('slow-member '))).to.have.members(expected);
};

describe('the doctor', () => {
  doctorTest('names a starved member and a full quota, and its fix makes room', async (lab) => {
    const all = await patient(lab, { settings: { 'quota-backend-bytes': 12_000_000 } }, 200);
    const { hosts, cluster, followers, examine, follow } = all;
    const [starved] = followers;

    await fillTo(cluster, 9_900_000);
    const mend = stutter(pausing.process(starved), 0.8);
    const expected = [`slow-member ${starved.name}`, ...onEach('quota', hosts), 'large-prefix'];
    const ill = await untouched(hosts, () =>
      examine('keys fill most of the quota, and a follower is stopped 80% of the time', besidesStarvation(expected), 5),
    );
    await mend();
    expect(findingOf(ill, 'large-prefix').message).to.include('"/fill/"');

    await follow(findingOf(ill, 'quota'));
    await examine('nothing, once the quota is raised', besidesStarvation([]), 5);
    await expectNothingLost(all);
  });
});
