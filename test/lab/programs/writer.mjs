// writer.mjs PREFIX MS: puts a numbered key every MS. Like a real client, it retries a write on another member.
// Its parent sends the members to use, 'report' for the record so far, and 'stop'.
import { call, dial, logIn, textField } from './grpc.mjs';

const INTERVAL_MS = Number(process.argv[3]);
const ATTEMPT_MS = 2000;
const BACKOFF_MS = 100;
const GIVE_UP_MS = 7000;

const prefix = process.argv[2];
const members = new Map();
const waiting = [];
const report = { acknowledged: [], failed: 0, retried: 0, longestGapMs: 0, lastError: undefined };
let numbered = 0;
let inFlight = 0;
let lastAck;
let stopping = false;

function endGap() {
  const now = performance.now();
  report.longestGapMs = Math.max(report.longestGapMs, Math.round(now - (lastAck ?? now)));
  lastAck = now;
}

async function put(member, write) {
  Object.assign(member, { usedAt: performance.now(), freeAt: Infinity });
  inFlight++;
  try {
    if (!member.session || member.session.closed || member.session.destroyed) {
      member.session = dial(member.url, member.tls);
      member.token = undefined;
    }
    if (member.password) member.token ??= await logIn(member.session, 'root', member.password, ATTEMPT_MS);
    const request = Buffer.concat([textField(1, prefix + write.number), textField(2, String(write.number))]);
    await call(member.session, 'Put', request, ATTEMPT_MS, member.token);
    if (report.acknowledged.push(write.number) === 1) process.send('writing');
    // Once it offers no new writes, the wait for a last retry is no gap.
    if (!stopping) endGap();
    member.freeAt = 0;
  } catch (error) {
    report.retried++;
    report.lastError = `${member.url}: ${error.message}`;
    write.failedOn.push(member.url);
    waiting.push(write);
    member.session?.destroy();
    member.freeAt = performance.now() + BACKOFF_MS;
  }
  inFlight--;
}

const timer = setInterval(() => {
  const now = performance.now();
  while (waiting[0] && now - waiting[0].since > GIVE_UP_MS) {
    waiting.shift();
    report.failed++;
  }
  if (stopping && waiting.length + inFlight === 0) {
    clearInterval(timer);
    process.send(report, () => process.exit());
    return;
  }
  if (!stopping && waiting.length === 0) waiting.push({ number: numbered++, since: now, failedOn: [] });
  // One write at a time on each member, so that a member that hangs does not count as a gap.
  const tries = (m) => waiting[0]?.failedOn.filter((url) => url === m.url).length ?? 0;
  const [member] = [...members.values()]
    .filter((m) => m.freeAt <= now)
    .sort((a, b) => tries(a) - tries(b) || a.usedAt - b.usedAt);
  if (member && waiting[0]) void put(member, waiting.shift());
}, INTERVAL_MS);

process.on('disconnect', () => process.exit());
process.on('message', (message) => {
  if (message === 'report') {
    process.send(report);
    return;
  }
  if (message === 'stop') {
    stopping = true;
    endGap();
    return;
  }
  for (const [url, member] of members) {
    if (message.some((next) => next.url === url)) continue;
    member.session?.close();
    members.delete(url);
  }
  for (const { url, tls, password } of message)
    members.set(url, Object.assign(members.get(url) ?? { url, freeAt: 0, usedAt: 0 }, { tls, password }));
});
