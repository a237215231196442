import { sshTests } from './ssh-suite.js';

describe('SSH by the OpenSSH transport', function () {
  this.timeout(60_000);
  sshTests('openssh');
});
