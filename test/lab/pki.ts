import { createPrivateKey, generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { artifact, CACHED_KEYS } from './cache.js';
import { run } from './process.js';

/** Both in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** `rsa` is PKCS #8, as openssl writes it; `rsa-pkcs1` and `ec` (SEC 1) are as Go's tools write them. */
export type KeyType = 'rsa' | 'rsa-4096' | 'rsa-pkcs1' | 'ec';

export interface CertificateSpec {
  cn: string;
  /** What comes before the common name, such as `/O=pigsty/OU=etcd`. */
  subject?: string;
  /** From now until it expires. May be a fraction, or negative. */
  days?: number;
  keyType?: KeyType;
}

export interface LeafSpec extends CertificateSpec {
  /** Host names and IP addresses. */
  names?: string[];
  usages?: ('serverAuth' | 'clientAuth')[];
}

const DAY_MS = 86_400_000;
const CONFIG = `[ca]
default_ca = lab
[lab]
database = index.txt
serial = serial
new_certs_dir = .
default_md = sha256
policy = policy
[policy]
organizationName = optional
organizationalUnitName = optional
commonName = supplied
[req]
distinguished_name = policy
[extensions]
subjectKeyIdentifier = hash
`;

/** Certificates made by openssl, so that quorate is not tested against its own library. */
export class Pki {
  private keys = 0;
  private certificates = 0;

  constructor(private readonly dir: string) {}

  /** No two in one lab are the same. */
  async newKey(type: KeyType = 'rsa'): Promise<string> {
    if (type === 'ec') {
      return `${generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' })}`;
    }
    // Few layouts need one, so none are cached.
    if (type === 'rsa-4096')
      return run('openssl', 'genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_bits:4096'.split(' '));
    const number = ++this.keys;
    const key =
      number > CACHED_KEYS
        ? generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey
        : createPrivateKey(readFileSync(join(await artifact('keys'), `${number}.pem`)));
    return `${key.export({ type: type === 'rsa' ? 'pkcs8' : 'pkcs1', format: 'pem' })}`;
  }

  newCa(spec: CertificateSpec): Promise<KeyPair> {
    return this.sign(spec, [
      'basicConstraints = critical,CA:TRUE,pathlen:0',
      'keyUsage = critical,digitalSignature,keyEncipherment,keyCertSign,cRLSign',
    ]);
  }

  issue(ca: KeyPair, { names = [], usages = ['serverAuth', 'clientAuth'], ...spec }: LeafSpec): Promise<KeyPair> {
    const altNames = [...new Set(names)].map((name) => `${isIP(name) ? 'IP' : 'DNS'}:${name}`);
    const extensions = [
      'basicConstraints = critical,CA:FALSE',
      'keyUsage = critical,digitalSignature,keyEncipherment',
      'authorityKeyIdentifier = keyid',
      `extendedKeyUsage = ${usages}`,
      altNames.length > 0 ? `subjectAltName = ${altNames}` : '',
    ];
    return this.sign(spec, extensions, ca);
  }

  // `openssl ca` is the one command that takes dates, and so can make an expired certificate.
  private async sign(
    { cn, subject = '', days = 1825, keyType }: CertificateSpec,
    extensions: string[],
    ca?: KeyPair,
  ): Promise<KeyPair> {
    const cwd = join(this.dir, `${++this.certificates}`);
    const key = await this.newKey(keyType);
    const files = {
      config: `${CONFIG}${extensions.join('\n')}\n`,
      'index.txt': '',
      serial: `01${randomBytes(8).toString('hex')}\n`,
      key,
      'ca.key': ca?.key ?? key,
      'ca.crt': ca?.cert ?? '',
    };
    mkdirSync(cwd, { recursive: true });
    for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
    const date = (days: number) => new Date(Date.now() + days * DAY_MS).toISOString().replace(/[-:T]|\.\d+/g, '');
    const openssl = (words: string, ...rest: string[]) => run('openssl', [...words.split(' '), ...rest], { cwd });
    await openssl('req -new -config config -key key -out request -subj', `${subject}/CN=${cn}`);
    const cert = await openssl(
      'ca -batch -notext -config config -extensions extensions -in request -keyfile ca.key',
      ...(ca ? ['-cert', 'ca.crt'] : ['-selfsign']),
      ...['-startdate', date(Math.min(days, 0) - 1), '-enddate', date(days)],
    );
    return { cert, key };
  }
}
