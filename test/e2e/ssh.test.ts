import { sshTests } from './ssh-suite.js';

describe('SSH by the default transport', function () {
  this.timeout(60_000);
  sshTests('auto');
});
