import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Lab, labUnavailable } from '../lab/index.js';
import { SYSTEM_PATH } from '../lab/machine.js';

/** The arguments with which node runs a TypeScript file of this directory. */
export function nodeArgs(file) {
  return ['--import', import.meta.resolve('tsx'), fileURLToPath(new URL(file, import.meta.url))];
}

/**
 * One lab for a whole `describe`. `operator.run(fn, ...args)` calls `fn(tools, ...args)` on the lab's network, in
 * another process: `fn` sees the tools of ssh-driver.ts and its arguments, and none of the variables around it.
 */
export function sharedLab({ transport = 'auto', ...options } = {}) {
  const replies = new Map();
  const operator = {
    lab: undefined,
    child: undefined,
    run: (fn, ...args) =>
      new Promise((resolve, reject) => {
        const id = replies.size;
        replies.set(id, ({ value, error }) => (error ? reject(new Error(error)) : resolve(value)));
        operator.child.send({ id, source: String(fn), args });
      }),
    /** Closes every connection, and resolves with the exit code if nothing else keeps the process alive. */
    async finish() {
      operator.child.disconnect();
      return (await once(operator.child, 'exit'))[0];
    },
  };

  before(async function () {
    this.timeout(0);
    if (labUnavailable() && process.env.CI !== 'true') this.skip();
    const lab = await Lab.create(options);
    operator.lab = lab;
    const command = lab.asOperator(process.execPath, [...nodeArgs('ssh-driver.ts'), lab.ssh.config, transport]);
    const env = { PATH: SYSTEM_PATH };
    operator.child = spawn('/bin/sh', command, {
      env,
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      serialization: 'advanced',
    });
    operator.child.on('message', (reply) => replies.get(reply.id)(reply));
  });
  after(() => operator.lab?.destroy());
  return operator;
}
