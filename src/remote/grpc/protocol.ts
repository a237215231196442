import type { Services } from 'etcd3/lib/rpc.js';
import protobuf from 'protobufjs/light.js';
import { SCHEMA } from './schema.js';

export type Service = keyof typeof Services;

/** What gRPC needs in order to call one method. */
export interface Codec<Reply> {
  path: string;
  encode(request: object): Buffer;
  decode(data: Buffer): Reply;
}

/**
 * Replies take the form that etcd3's types promise: 64-bit numbers are decimal strings, so that no ID is rounded,
 * enums are names, and a field that an old etcd lacks is 0, false or empty.
 */
const REPLY_FORM = { longs: String, enums: String, defaults: true };

const root = protobuf.Root.fromJSON(SCHEMA);

/** `method` is spelt as in etcd3's clients: `memberAdd` for etcd's `MemberAdd`. */
export function codecOf<Reply>(service: Service, method: string): Codec<Reply> {
  const name = method.charAt(0).toUpperCase() + method.slice(1);
  const definition = root.lookupService(`etcdserverpb.${service}`).methods[name];
  if (!definition) throw new Error(`etcd's API has no method ${service}.${name}`);
  const requestType = root.lookupType(`etcdserverpb.${definition.requestType}`);
  const replyType = root.lookupType(`etcdserverpb.${definition.responseType}`);
  return {
    path: `/etcdserverpb.${service}/${name}`,
    encode: (request) => Buffer.from(requestType.encode(requestType.fromObject(request)).finish()),
    decode: (data) => replyType.toObject(replyType.decode(data), REPLY_FORM) as Reply,
  };
}
