import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../model/errors.js';
import { sh } from '../../remote/quote.js';
import type { Running } from '../../remote/shell.js';
import { NAMESPACE, type Oc } from './oc.js';

const NAME = 'quorate';
const STALE_SECONDS = 60;
/** A run that has just ended may still be letting go. */
const TRIES = 5;

interface Lease {
  metadata: { name: string; resourceVersion?: string };
  spec?: { holderIdentity?: string; renewTime?: string };
}

/** The lock where there is no SSH: a Lease, kept by a process that lets it go when its holder hangs up. */
export async function takeLease(oc: Oc, holder: string): Promise<Pick<Running, 'stdin' | 'done'>> {
  const identity = `${holder} #${randomBytes(4).toString('hex')}`;
  for (let tries = 1; ; tries++) {
    const rival = await acquire(oc, identity);
    if (!rival) return keep(oc, identity);
    if (tries === TRIES) {
      const fix = 'Wait for that run, or ask its operator. The lock is free within a minute of its holder going away.';
      throw new Refusal(`The lock (Lease ${NAME} in ${NAMESPACE}) is held by ${rival}`, fix);
    }
    await sleep(500);
  }
}

/** Gives the rival, if there is one. */
async function acquire(oc: Oc, holderIdentity: string): Promise<string | undefined> {
  const text = await oc.must('read the lock', ['get', 'lease', NAME, '--ignore-not-found', '-o', 'json']);
  const { metadata, spec }: Lease = text ? JSON.parse(text) : { metadata: { name: NAME } };
  if (spec?.holderIdentity && Date.now() - Date.parse(spec.renewTime ?? '') < STALE_SECONDS * 1000)
    return spec.holderIdentity;
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const own = { holderIdentity, renewTime, leaseDurationSeconds: STALE_SECONDS };
  const lease = JSON.stringify({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec: own });
  // Either verb fails if another run has written since the read.
  return oc.must('take the lock', [text ? 'replace' : 'create', '--validate=false', '-f', '-'], lease).then(
    () => undefined,
    (error) => (/Conflict|AlreadyExists/.test(error.message) ? 'another run' : Promise.reject(error)),
  );
}

/** The API may be away for a while. That loses the lock only if another run has it afterwards, which the test shows. */
function keep(oc: Oc, identity: string): Pick<Running, 'stdin' | 'done'> {
  const test = JSON.stringify({ op: 'test', path: '/spec/holderIdentity', value: identity });
  const script = sh`test=${test}
change() { oc ${oc.flags} --request-timeout=10s patch lease ${NAME} --type=json -p "[$test,$1]" 2>&1; }
while read -r beat; do
  now=$(date -u +%Y-%m-%dT%H:%M:%S.000000Z)
  said=$(change '{"op":"add","path":"/spec/renewTime","value":"'"$now"'"}') ||
    case $said in *"is invalid"* | *NotFound*) exit 1 ;; esac
done
change '{"op":"remove","path":"/spec/holderIdentity"}'`;
  const child = spawn('sh', ['-c', script], { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  child.stdin.on('error', () => {});
  const done: Running['done'] = new Promise((ended) =>
    child.on('close', (code) => ended({ code: code ?? 1, stderr: '' })),
  );
  return { stdin: child.stdin, done };
}
