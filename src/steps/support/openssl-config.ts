import { CA_CERT, CA_DIR, CA_INDEX, CA_KEY, CA_SERIAL } from '../../model/facts/ca-directory.js';

const leafSection = (name: string, usages: string): string => `[ etcd_v3_ca_${name} ]
basicConstraints = critical, CA:FALSE
keyUsage = digitalSignature, keyEncipherment
extendedKeyUsage = ${usages}
subjectKeyIdentifier = hash
authorityKeyIdentifier = keyid
`;

/** It has each section that openshift-ansible's commands name, and reads the variable SAN, which they set. */
export const OPENSSL_CONFIG_TEXT = `# Written by quorate. openshift-ansible replaces this file when it next sets up the CA.

[ req ]
default_bits = 2048
default_md = sha256
distinguished_name = no_prompts

[ no_prompts ]

[ etcd_v3_req ]
subjectAltName = \${ENV::SAN}

[ etcd_ca ]
certificate = ${CA_CERT}
private_key = ${CA_KEY}
database = ${CA_INDEX}
serial = ${CA_SERIAL}
new_certs_dir = ${CA_DIR}/certs
default_days = 1825
default_md = sha256
policy = any_name
# A host that is installed again asks under the same name.
unique_subject = no
# The names come with the request.
copy_extensions = copy
x509_extensions = etcd_v3_ca_client

[ any_name ]
commonName = supplied

${leafSection('client', 'clientAuth')}
${leafSection('server', 'serverAuth, clientAuth')}
${leafSection('peer', 'serverAuth, clientAuth')}`;
