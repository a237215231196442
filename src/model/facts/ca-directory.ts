// Where openshift-ansible keeps what it signs etcd's certificates with.

export const CA_DIR = '/etc/etcd/ca';
export const CA_CERT = `${CA_DIR}/ca.crt`;
export const CA_KEY = `${CA_DIR}/ca.key`;
export const OPENSSL_CONFIG = `${CA_DIR}/openssl.cnf`;
export const CA_INDEX = `${CA_DIR}/index.txt`;
export const CA_SERIAL = `${CA_DIR}/serial`;
/** A directory and an archive for each host. The installer hands out what it finds there, and signs only what it does not. */
export const ISSUED_DIR = '/etc/etcd/generated_certs';

/** Release 3.9 takes the first host that has `CA_DIR` and `ISSUED_DIR` for the one to sign on. */
export const SIGNING_DIRS = [`${CA_DIR}/certs`, `${CA_DIR}/crl`, `${CA_DIR}/fragments`, ISSUED_DIR];
/** All that it needs besides the CA's certificate and key. */
export const SIGNING_PATHS = [...SIGNING_DIRS, OPENSSL_CONFIG, CA_INDEX, CA_SERIAL];
/** Copies of `CA_DIR`, which the installer also reuses. */
export const CA_ARCHIVES = ['/etc/etcd/etcd_ca.tgz', `${ISSUED_DIR}/etcd_ca.tgz`];
