import { artifact } from './cache.js';
import type { Lab } from './lab.js';
import { checked, waitFor } from './process.js';

/** A real Vault on the operator's side of the lab. Its mount `root` is a root CA, and `pki` an intermediate below that. */
export class Vault {
  /** What a command needs in its environment to reach it. */
  readonly env: NodeJS.ProcessEnv;
  root = '';
  intermediate = '';

  private constructor(
    private readonly lab: Lab,
    bin: string,
  ) {
    const PATH = `${bin}:${lab.environment.PATH}`;
    this.env = { PATH, VAULT_ADDR: 'http://127.0.0.1:8200', VAULT_TOKEN: 'lab-vault-token' };
  }

  static async start(lab: Lab): Promise<Vault> {
    const vault = new Vault(lab, `${await artifact('vault')}/usr/bin`);
    const env = { ...vault.env, VAULT_DEV_ROOT_TOKEN_ID: vault.env.VAULT_TOKEN };
    lab.spawn('vault', ['server', '-dev', '-dev-no-store-token', '-log-level=error'], { env });
    await waitFor('Vault', () => vault.sh('vault secrets enable -path=root -max-lease-ttl=175200h pki'));
    vault.root = await vault.sh(
      'vault write -field=certificate root/root/generate/internal common_name="Company Root" ttl=175200h key_type=ec',
    );
    await vault.sh('vault secrets enable -max-lease-ttl=87600h pki');
    await vault.newIntermediate('Company etcd CA');
    return vault;
  }

  /** From then on, `pki` signs with this one. */
  async newIntermediate(name: string, ttl = '87600h'): Promise<void> {
    this.intermediate = await this.sh(`
      vault write -field=csr pki/intermediate/generate/internal common_name="${name}" key_type=ec |
        vault write -field=certificate root/root/sign-intermediate csr=- common_name="${name}" ttl=${ttl}`);
    const imported = await this.sh(
      'vault write -format=json pki/intermediate/set-signed certificate=-',
      this.intermediate,
    );
    await this.sh(`vault write pki/config/issuers default=${JSON.parse(imported).data.imported_issuers[0]}`);
  }

  async sh(script: string, input?: string): Promise<string> {
    return `${checked(script, await this.lab.exec('sh', ['-ec', script], { env: this.env, input })).trim()}\n`;
  }
}
