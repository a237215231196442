import { createRequire } from 'node:module';
import protobuf from 'protobufjs';

const PROTO_FILE = createRequire(import.meta.url).resolve('etcd3/proto/rpc.proto');

const root = new protobuf.Root().loadSync(PROTO_FILE, { keepCase: true });

// etcd3's description ends at etcd 3.5, and 3.6 says more in its status.
root
  .lookupType('etcdserverpb.StatusResponse')
  .add(
    new protobuf.Type('DowngradeInfo')
      .add(new protobuf.Field('enabled', 1, 'bool'))
      .add(new protobuf.Field('targetVersion', 2, 'string')),
  )
  .add(new protobuf.Field('storageVersion', 11, 'string'))
  .add(new protobuf.Field('downgradeInfo', 13, 'DowngradeInfo'));

/**
 * etcd's API, as the etcd3 package describes it. Field names keep their case, which is how etcd3's types spell them.
 * Parsing is slow, so build.mjs replaces this module with its value. It must export nothing else.
 */
export const SCHEMA: protobuf.INamespace = root.toJSON();
