import { existsSync } from 'node:fs';
import type { Connection } from '../../../model/connection.js';
import { unique } from '../../../model/words.js';
import { ConnectError } from '../../errors.js';
import { sh } from '../../quote.js';
import type { SshConfig } from '../config.js';
import { encryptedKey, HostKeyRefusal, loginRefusal, missingKeyFile, noConnection, rejected } from '../refusals.js';
import type { MasterLog } from './master-log.js';

const NEEDS_A_PERSON = 'Run quorate in a terminal, or first open a ControlMaster connection to the host.';

/** Why ssh did not log in, and what to do about it. `late` is set if it was given up on. */
export function connectFailure(connection: Connection, config: SshConfig, log: MasterLog, late?: string): ConnectError {
  const said = log.complaints.join('\n');
  const lastWords = log.complaints.slice(-2).join(' ');
  const mismatch = /no matching (.*) found\. Their offer: (\S+)/.exec(said);
  if (mismatch) {
    const message = `${config.name}: the host and this machine's ssh have no ${mismatch[1]} in common. The host offers ${mismatch[2]}`;
    const fix = sh`Allow one of them in your SSH config, or update OpenSSH here. Compare with: ssh ${config.args} true`;
    return new ConnectError('network', message, fix);
  }
  if (log.unanswered) {
    const asker = log.hostKey ? 'the host wants a second factor, and' : 'a jump host';
    return loginRefusal(config, `${asker} asks "${log.unanswered.trim()}"`, NEEDS_A_PERSON);
  }
  // Until the host has shown a key, a complaint about a key or a login is a jump host's.
  if (!log.hostKey) return noConnection(config, late ?? (lastWords || 'ssh gave no reason'), config.proxy ? said : '');
  if (said.includes('Host key verification failed')) return hostKeyFailure(config, log.hostKey, said);
  if (/Permission denied \(|Too many authentication failures/.test(said)) return loginFailure(connection, config, log);
  return noConnection(config, late ?? (lastWords || 'the connection was closed'));
}

function hostKeyFailure(config: SshConfig, hostKey: string, said: string): ConnectError {
  const refusal = new HostKeyRefusal(config, hostKey);
  const revokedBy = /revoked by file (.*)/.exec(said)?.[1];
  if (revokedBy || said.includes('REVOKED HOST KEY')) return refusal.revoked(revokedBy ?? 'known_hosts');
  const unreadable = /Error checking host key .* in revoked keys file (.*)/.exec(said)?.[1];
  if (unreadable)
    return refusal.because(
      `cannot be checked against ${unreadable}`,
      'Mend RevokedHostKeys, or the file that it names.',
    );
  const invalid = /Certificate invalid: (.*)/.exec(said)?.[1];
  if (invalid) {
    const fix = `Have the host's key signed again, with ${config.hostname} among its names.`;
    return refusal.because(`has a certificate that is not valid: ${invalid}`, fix);
  }
  const [, file, line] = /Offending \S+ key in (.*):(\d+)/.exec(said) ?? [];
  return file ? refusal.changed(`${file}:${line}`, [file]) : refusal.unknown();
}

function loginFailure({ privateKeyFile, password }: Connection, config: SshConfig, log: MasterLog): ConnectError {
  if (privateKeyFile && !existsSync(privateKeyFile)) return missingKeyFile(config, privateKeyFile);
  const unusable = log.complaints.find((line) => /^(Load key|sign_and_send_pubkey)/.test(line));
  if (unusable) {
    const fix = sh`Mend or unlock that key, or plug its token in. Compare with: ssh -v ${config.args} true`;
    return loginRefusal(config, unusable, fix);
  }
  if (log.wantsMore && !password) {
    return loginRefusal(config, 'the host accepted the key, and wants a second factor', NEEDS_A_PERSON);
  }
  if (log.lockedKey) return encryptedKey(config, log.lockedKey);
  const tried = [...unique(log.offered), ...(password ? ['the password'] : [])];
  if (log.certificateOffered) {
    const fix = sh`Check with ssh-keygen -L that it has not expired and names ${config.user}, and renew it. Compare with: ssh -v ${config.args} true`;
    return loginRefusal(config, `the host rejected the SSH certificate of ${log.certificateOffered}`, fix);
  }
  return rejected(config, tried);
}
