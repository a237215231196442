// One plain story. Every other fault is planted in test/doctor.
import { expect } from 'chai';
import { pausing, stutter } from '../lab/faults.js';
import { doctorTest, expectNothingLost, fillTo, findingOf, onEach, patient } from './doctor-support.js';
import { untouched } from './support.js';

/** Other labs run beside this one, and really do starve its hosts. That it names nothing else is shown in test/doctor. */
const atLeast = (expected: string[]) => (found: string[]) => expect(found).to.include.members(expected);
const WINDOW = 10;

describe('the doctor', () => {
  doctorTest('names a starved member and a full quota, and its fix makes room', async (lab) => {
    const all = await patient(lab, { settings: { 'quota-backend-bytes': 12_000_000 } }, 200);
    const { hosts, cluster, followers, examine, follow } = all;
    const [starved] = followers;

    await fillTo(cluster, 9_900_000);
    const mend = stutter(pausing.process(starved), 0.8);
    const expected = [`slow-member ${starved.name}`, ...onEach('quota', hosts), 'large-prefix'];
    const ill = await untouched(hosts, () =>
      examine('keys fill most of the quota, and a follower is stopped 80% of the time', atLeast(expected), WINDOW),
    );
    await mend();
    expect(findingOf(ill, 'large-prefix').message).to.include('"/fill/"');

    await follow(findingOf(ill, 'quota'));
    await examine('nothing, once the quota is raised', (found) => expect(found.join()).not.to.include('quota'), WINDOW);
    await expectNothingLost(all);
  });
});
