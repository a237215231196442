import { messageOf } from '../../model/errors.js';
import { ConnectError } from '../errors.js';

/** Explains why a user who could log in got no root shell. `sudoRules` is the output of `sudo -l`, if known. */
export function shellFailure(host: string, user: string, cause: unknown, sudoRules = ''): ConnectError {
  const said = messageOf(cause);
  const allowSh = `Let ${user} run sh with sudo, or log in as root.`;
  const sudo = (why: string, fix: string): ConnectError => new ConnectError('sudo', `${host}: ${why}`, fix, { cause });
  if (/may run the following/.test(sudoRules) && !/\)[^\n]*[ ,]ALL\b|\/sh(,|$)/m.test(sudoRules)) {
    return sudo(`sudo lets ${user} run only some commands, and sh is not among them`, allowSh);
  }
  if (/password is required/.test(said)) {
    return sudo(`sudo needs a password for ${user}`, 'Pass -K, or set ansible_become_password.');
  }
  if (/incorrect password/.test(said)) {
    return sudo(`sudo rejected the password for ${user}`, 'Check the answer to -K, or ansible_become_password.');
  }
  if (/script: (command )?not found|must have a tty/.test(said)) {
    const fix = `Install script (util-linux), or add "Defaults:${user} !requiretty" to sudoers.`;
    return sudo('sudo requires a terminal (requiretty), and none could be made', fix);
  }
  if (/sudo|not allowed to/.test(said)) {
    return sudo(`${user} cannot become root: ${said}`, allowSh);
  }
  const message = `${host}: ${user} can log in but not run commands: ${said || 'the session was closed'}`;
  return new ConnectError('login', message, 'Set ansible_user to an account with a shell and no forced command.', {
    cause,
  });
}
