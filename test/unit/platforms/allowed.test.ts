import { expect } from 'chai';
import { maskInstallation } from '../../../src/platforms/config/mask-files.js';

const SHOWN = `feature-gates: InitialCorruptCheck=true
snapshot-catchup-entries: 5000
socket-options:
  reuse-port: true
peer-transport-security:
  allowed-cn: [peer]
  skip-client-san-verification: true
`;

describe('the settings of etcd 3.6 and 3.7', () => {
  it('are shown, except those of discovery', () => {
    const text = `${SHOWN}discovery-config:\n  discovery-token: hunter2\ndiscovery-password: hunter2\n`;
    const files = [{ path: '/etcd.yml', syntax: 'yaml', text }];
    const [masked] = maskInstallation({ platform: 'systemd', service: 'etcd.service', settings: {}, files }).files;
    expect(masked.text).to.include(SHOWN).and.not.include('hunter2');
  });
});
