import type { Desired } from './desired.js';
import { STATE_DIR } from './intent.js';

/** Holds the temporary voter's settings, trusted CAs and data. */
export const TEMPORARY_DIR = `${STATE_DIR}/quorate-temporary`;
export const TEMPORARY_NAME = 'quorate-temporary';
export const TEMPORARY_UNIT = `/etc/systemd/system/${TEMPORARY_NAME}.service`;

export function temporaryPorts({ vars }: Desired): { client: number; peer: number } {
  return { client: vars.etcd_temporary_client_port ?? 12379, peer: vars.etcd_temporary_peer_port ?? 12380 };
}
