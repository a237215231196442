import { createRequire } from 'node:module';

export interface Library {
  grpc: typeof import('@grpc/grpc-js');
  Host: typeof import('etcd3/lib/connection-pool.js').Host;
}

const require = createRequire(import.meta.url);

/**
 * Only etcd3's service clients. Its pool above them resends changes, drops gRPC's status codes, and logs in without
 * the channel's options. `require` spares the scan of every file for named exports that `import` makes.
 */
export function loadLibrary(): Library {
  return { grpc: require('@grpc/grpc-js'), Host: require('etcd3/lib/connection-pool.js').Host };
}
