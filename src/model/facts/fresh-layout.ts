import type { Settings } from './facts.js';

// The layout of a cluster that quorate itself begins. Any other keeps the layout of its installer.

/** Where a host may already have an etcd. One from a release archive goes to the first. */
export const BINARY_PATHS = ['/usr/local/bin/etcd', '/usr/bin/etcd', '/opt/bin/etcd'];
export const FRESH_PKI = '/etc/etcd/pki';
export const FRESH_DATA_DIR = '/var/lib/etcd';

export const FRESH_TLS: Settings = {
  'trusted-ca-file': `${FRESH_PKI}/ca.crt`,
  'cert-file': `${FRESH_PKI}/server.crt`,
  'key-file': `${FRESH_PKI}/server.key`,
  'client-cert-auth': 'true',
  'peer-trusted-ca-file': `${FRESH_PKI}/ca.crt`,
  'peer-cert-file': `${FRESH_PKI}/peer.crt`,
  'peer-key-file': `${FRESH_PKI}/peer.key`,
  'peer-client-cert-auth': 'true',
};
