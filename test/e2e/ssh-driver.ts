// Runs in the lab's operator namespace, and calls the functions that ssh-operator.ts sends it.
import { createHash, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { must } from '../../src/remote/commands.js';
import { connect } from '../../src/remote/connect.js';
import { connectEtcd } from '../../src/remote/etcd.js';
import * as files from '../../src/remote/files.js';
import { handshake } from '../../src/remote/handshake.js';

const [config, transport] = process.argv.slice(2);
const opened = [];

const tools = {
  ...{ ...files, must, handshake, fs, buffer, randomBytes },
  /** Kept from one call to the next. */
  kept: {},
  sha256: (data) => createHash('sha256').update(data).digest('hex'),
  failure: (promise) =>
    promise.then(
      () => ({ message: 'it succeeded' }),
      ({ constructor: type, kind, message, fix }) => ({ type: type.name, kind, message, fix }),
    ),
  async connect(name, { sshArgs = [], ...rest } = {}, options = {}) {
    opened.push(
      await connect(
        { name, address: name, user: 'admin', transport, ...rest, sshArgs: ['-F', config, ...sshArgs] },
        options,
      ),
    );
    return opened.at(-1);
  },
  async connectEtcd(...args) {
    opened.push(await connectEtcd(...args));
    return opened.at(-1);
  },
};

process.on('message', async ({ id, source, args }) => {
  try {
    // tsx wraps named functions in __name().
    const body = new Function('__name', `return ${source}`)((named) => named);
    process.send({ id, value: await body(tools, ...args) });
  } catch (error) {
    process.send({ id, error: error.stack });
  }
});
process.on('disconnect', () => {
  for (const each of opened.reverse()) each.close();
});
