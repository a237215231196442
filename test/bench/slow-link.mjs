// slow-link.mjs MS IP...: relays port 2200+N on loopback to the Nth host's sshd, MS later in each direction.
import { connect, createServer } from 'node:net';

const [delay, ...hosts] = process.argv.slice(2);

function relay(from, to) {
  from.setNoDelay(true);
  from.on('data', (chunk) => setTimeout(() => to.write(chunk), Number(delay)));
  from.on('close', () => setTimeout(() => to.end(), Number(delay)));
  from.on('error', () => {});
}

for (const [i, ip] of hosts.entries()) {
  createServer((near) => {
    const far = connect(22, ip);
    relay(near, far);
    relay(far, near);
  }).listen(2200 + i, '127.0.0.1');
}
console.log('listening');
