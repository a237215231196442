import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { installCluster, labTest } from '../lab/index.js';
import { blocksOf } from '../support/manual.js';
import { DESK, type } from './reader.js';

const PAGE = 'docs/tutorial.md';
/** Without what differs from one cluster or terminal to the next. */
const bare = (text: string) =>
  text
    .replace(/Cluster \w+ · etcd \S+/g, '')
    .replace(/\s+/g, ' ')
    .trim();

describe('the tutorial', () => {
  labTest('grows a cluster when each of its commands is typed, and shows what they print', async (lab) => {
    const hosts = await lab.addHosts('etcd-1', 'etcd-2', 'etcd-3');
    const cluster = await installCluster(lab, { hosts: [hosts[0]] });
    const writer = await cluster.startWriter();
    const [edit] = blocksOf(PAGE, 'ini');
    let seen = '';
    for (const { heading, text } of blocksOf(PAGE, 'sh')) {
      if (heading.startsWith('5.')) {
        expect(readFileSync(join(lab.dir, DESK, 'hosts'), 'utf8')).to.include('[etcd]\netcd-1\n');
        lab.file(`${DESK}/hosts`, edit.text);
      }
      seen += await type(lab, text, { NO_COLOR: '1' });
    }
    for (const { text } of blocksOf(PAGE, '')) expect(bare(seen)).to.include(bare(text));
    for (const part of blocksOf('README.md', '')[0].text.split(/…|\n/).slice(1))
      expect(bare(seen)).to.include(bare(part));
    expect(seen).to.include('3 of 3 voters up · survives 1 failure');
    await cluster.assertHealthy(hosts);
    expect(await writer.stop()).to.include({ lost: 0, failed: 0 });
  });
});
