import type { Desired } from './desired.js';
import { STATE_DIR } from './intent.js';

/** Holds the temporary voter's data. Its trusted CAs lie beside it, and its settings are in its unit. */
export const TEMPORARY_DIR = `${STATE_DIR}/quorate-temporary`;
export const TEMPORARY_NAME = 'quorate-temporary';
export const TEMPORARY_UNIT = `/etc/systemd/system/${TEMPORARY_NAME}.service`;
/** For a copy of a container's etcd. SELinux lets systemd run what lies in a `bin` under /usr, and nothing in /var/lib. */
export const TEMPORARY_BIN = `/usr/local/bin/${TEMPORARY_NAME}`;

export function temporaryPorts({ vars }: Desired): { client: number; peer: number } {
  return { client: vars.etcd_temporary_client_port ?? 12379, peer: vars.etcd_temporary_peer_port ?? 12380 };
}
