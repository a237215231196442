import { expect } from 'chai';
import { parse } from 'yaml';
import type { Host, Lab } from '../lab/index.js';
import { Vault } from '../lab/vault.js';
import { blocksOf } from '../support/manual.js';

const PAGE = 'docs/company-ca.md';
export const SIGN_COMMAND = parse(blocksOf(PAGE, 'yaml')[0].text).etcd_sign_command;

/** Vault, set up as the manual says. quorate gets its address and token from then on. */
export async function companyVault(lab: Lab): Promise<Vault> {
  const vault = await Vault.start(lab);
  await vault.sh(blocksOf(PAGE, 'sh')[0].text);
  Object.assign(lab.variables, vault.env);
  return vault;
}

/** openssl's word that each member's files hold exactly these CAs, and certificates that lead to the root. */
export async function expectOnCa(lab: Lab, hosts: Host[], trusted: string[], root: string): Promise<void> {
  const rootFile = lab.file('root-to-verify.pem', root);
  for (const { tls } of hosts.flatMap((host) => host.etcdProcesses())) {
    const held = (await lab.exec('cat', [tls.ca])).stdout.match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g);
    expect(held).to.have.members(trusted.map((pem) => pem.trim()));
    const verified = await lab.exec('openssl', ['verify', '-CAfile', rootFile, '-untrusted', tls.cert, tls.cert]);
    expect(verified.code, verified.stderr).to.equal(0);
  }
}
