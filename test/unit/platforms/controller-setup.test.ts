import { expect } from 'chai';
import { withTokenFile } from '../../../src/owners/k0s/join-steps.js';
import { setupIn } from '../../../src/owners/k0s/setup.js';
import { rolloutIn } from '../../../src/owners/openshift/secrets.js';
import { surveyOf, unit } from '../../support/survey.js';

describe("a k0s controller's unit", () => {
  const PATH = '/etc/systemd/system/k0scontroller.service';
  const text = (flags: string) => `[Service]\nExecStart=/usr/local/bin/k0s controller${flags}\n`;
  const setup = (flags: string, files = {}) =>
    setupIn(surveyOf({ [PATH]: text(flags), ...files }, unit('k0scontroller.service')), 'box');

  it('gives the flags that an install would have to repeat, and what its config pins', async () => {
    const config = 'spec:\r\n  api: {address: 10.0.0.1}\r\n  storage:\r\n    etcd: {peerAddress: "10.0.0.2"}\r\n';
    const found = await setup(' -c /k0s.yaml --data-dir=/var/lib/k0s --enable-worker=true --token-file=/t', {
      '/k0s.yaml': config,
    });
    expect(found).to.include({ peerAddress: '10.0.0.2', apiAddress: '10.0.0.1' });
    expect(found.unit).to.deep.include({ flags: ['enable-worker', 'config'], tokenFile: '/t' });
    expect(await setup(' --config=/gone.yaml')).to.include({ problem: '/gone.yaml is missing' });
    expect(JSON.stringify(await setup(' H4sIsecret')))
      .to.include('"inlineToken":true')
      .and.not.include('secret');
  });

  it('gets a token file once, and keeps all else', () => {
    const edited = withTokenFile(text(' --labels=a=controller'), '/t');
    expect([edited, withTokenFile(edited, '/other')]).to.deep.equal(
      Array(2).fill(text(' --token-file=/t --labels=a=controller')),
    );
  });
});

describe("a rollout of OpenShift's etcd", () => {
  const rollout = (...nodeStatuses) => rolloutIn({ status: { latestAvailableRevision: 5, nodeStatuses } } as never);
  it('lasts until each node is at the latest revision, and aims at no other', () => {
    expect(rollout({ nodeName: 'a', currentRevision: 5, targetRevision: 0 })).to.equal(undefined);
    expect(
      rollout({ nodeName: 'a', currentRevision: 4 }, { nodeName: 'b', currentRevision: 5, targetRevision: 6 }),
    ).to.equal('revision 5 has yet to reach a and b');
  });
});
