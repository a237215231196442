import { expandHome, isProgram, readText, runProgram } from './files.js';
import { library } from './lazy.js';
import { errorAt, type Place } from './values.js';

/** Ansible Vault. The password is fetched only once something needs it. */
export class Vault {
  password: string | undefined;
  /** Deriving a key is slow by design, and one value often serves every host. */
  private readonly opened = new Map<string, string>();

  constructor(private readonly passwordFile: string | undefined) {}

  /** The text of a file, decrypted if need be. */
  read(file: string): string {
    const text = readText(file);
    return text.startsWith('$ANSIBLE_VAULT;') ? this.decrypt(text, { file, line: 1 }).replace(/\r\n?/g, '\n') : text;
  }

  decrypt(envelope: string, at: Place): string {
    const known = this.opened.get(envelope);
    if (known !== undefined) return known;
    const password = this.fetchPassword(at);
    const { Vault: Cipher } = library('ansible-vault');
    let text: string | undefined;
    try {
      text = new Cipher({ password }).decryptSync(envelope.trim().split(/\s+/).join('\n'), undefined);
    } catch {
      // The library's reasons say no more than the message below.
    }
    if (text === undefined) {
      const message = `cannot be decrypted with the password from ${this.passwordFile}`;
      throw errorAt(at, message, 'Check the vault password, and that the encrypted text is whole.');
    }
    this.opened.set(envelope, text);
    return text;
  }

  private fetchPassword(at: Place): string {
    if (this.passwordFile === undefined) {
      const fix = 'Pass --vault-password-file FILE, or set ANSIBLE_VAULT_PASSWORD_FILE.';
      throw errorAt(at, 'is encrypted with Ansible Vault, and no password was given', fix);
    }
    const file = expandHome(this.passwordFile);
    this.password ??= isProgram(file) ? runProgram(file, []).replace(/^\n+|\n+$/g, '') : readText(file).trim();
    if (this.password === '') throw errorAt({ file }, 'gives an empty vault password', 'Put the password in it.');
    return this.password;
  }
}
