import { X509Certificate } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import type { Host, Lab } from '../lab/index.js';

/** For a lab that tells several stories in turn. */
export const SLOW = { timeoutMs: 900_000 };

/** The lab's writer is a client that no inventory lists. */
export const WITH_WRITER = ['--allow', 'unmanaged-clients'];

export async function verdicts(lab: Lab, inventory: string) {
  const { stdout, stderr } = await lab.quorate(['status', '-i', inventory, '--json']);
  expect(stdout, stderr).to.match(/^\{/);
  return Object.fromEntries(JSON.parse(stdout).members.map(({ host, verdict }) => [host, verdict]));
}

/** The CA file holds one CA, which is not the old one, and which signed these leaves. */
export async function expectNewCa(host: Host, caFile: string, oldCa: string, leaves: string[]) {
  const pem = await host.read(caFile);
  expect(pem.match(/BEGIN CERTIFICATE/g), `${caFile} on ${host.name}`).to.have.length(1);
  const ca = new X509Certificate(pem);
  expect(ca.fingerprint256).to.not.equal(new X509Certificate(oldCa).fingerprint256);
  for (const path of leaves)
    expect(new X509Certificate(await host.read(path)).verify(ca.publicKey), `${path} on ${host.name}`).to.equal(true);
}

/** Runs `work`, and checks all the while that one of the servers is ready. */
export async function whileServing(servers: { ready(): Promise<boolean> }[], work: () => Promise<unknown>) {
  let done = false;
  const outages: string[] = [];
  const watching = (async () => {
    for (; !done; await sleep(400)) {
      // The first is asked again, as it may have come back, and the last gone, between the two questions.
      let ready = false;
      for (const server of [...servers, servers[0]]) ready ||= await server.ready();
      if (!ready) outages.push(new Date().toISOString());
    }
  })();
  try {
    await work();
  } finally {
    done = true;
    await watching;
  }
  expect(outages, 'the times at which none was ready').to.deep.equal([]);
}
