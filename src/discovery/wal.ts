const METADATA_RECORD = 1n;

/** The varint and bytes fields of a protobuf message. */
function fields(message: Buffer): Map<number, bigint | Buffer> {
  const found = new Map<number, bigint | Buffer>();
  let at = 0;
  const varint = (): bigint => {
    let value = 0n;
    for (let shift = 0n; at < message.length; shift += 7n) {
      const byte = message.readUInt8(at++);
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return value;
  };
  while (at < message.length) {
    const tag = Number(varint());
    const value = varint();
    const isBytes = tag % 8 === 2;
    found.set(tag >> 3, isBytes ? message.subarray(at, at + Number(value)) : value);
    if (isBytes) at += Number(value);
  }
  return found;
}

/** Whose log this is. Each WAL file begins with a checksum record and then one that holds the two IDs. */
export function walIdentity(head: Buffer): { memberId: string; clusterId: string } | undefined {
  for (let at = 0; at + 8 <= head.length; ) {
    const length = head.readUInt32LE(at);
    if (length === 0 || at + 8 + length > head.length) break;
    const record = fields(head.subarray(at + 8, at + 8 + length));
    const data = record.get(3);
    if (record.get(1) === METADATA_RECORD && Buffer.isBuffer(data)) {
      const [memberId, clusterId] = [1, 2].map((field) => fields(data).get(field));
      if (typeof memberId !== 'bigint' || typeof clusterId !== 'bigint') break;
      return { memberId: memberId.toString(16), clusterId: clusterId.toString(16) };
    }
    at += 8 + Math.ceil(length / 8) * 8;
  }
  return undefined;
}
