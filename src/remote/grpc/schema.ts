import { createRequire } from 'node:module';
import protobuf from 'protobufjs';

const PROTO_FILE = createRequire(import.meta.url).resolve('etcd3/proto/rpc.proto');

/**
 * etcd's API, as the etcd3 package describes it. Field names keep their case, which is how etcd3's types spell them.
 * Parsing is slow, so build.mjs replaces this module with its value. It must export nothing else.
 */
export const SCHEMA: protobuf.INamespace = new protobuf.Root().loadSync(PROTO_FILE, { keepCase: true }).toJSON();
