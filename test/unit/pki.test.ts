import { execFileSync } from 'node:child_process';
import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import { likenessOf } from '../../src/model/facts/certificate.js';
import { describeCertificate, isSignedBy, keyIdOf, splitPem } from '../../src/pki/inspect.js';
import { createAuthority, issueCertificate } from '../../src/pki/issue.js';

const request = {
  commonName: 'etcd-1',
  organizations: ['system:masters', 'a, "b" + #c\\'],
  dnsNames: ['etcd-1.example', '*.example'],
  ips: ['192.0.2.1', '2001:DB8:0:0::A', '::1', '::ffff:192.0.2.1'],
  serverAuth: true,
  clientAuth: false,
  days: 10,
};
const refusal = (promise) =>
  promise.then(
    () => 'issued',
    (error) => error.message,
  );

describe('certificates', function () {
  this.timeout(20_000);
  let ca = {};
  let dir = '';
  before(async () => {
    ca = await createAuthority({ commonName: 'test-ca', days: 30 });
    dir = mkdtempSync(join(tmpdir(), 'quorate-test-'));
  });
  after(() => rmSync(dir, { recursive: true }));

  function openssl(args, files) {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
    return execFileSync('openssl', args, { cwd: dir, encoding: 'utf8', stdio: 'pipe' });
  }

  it('issues what was asked for, and reads it back', async () => {
    const leaf = await issueCertificate(ca, request);
    const info = describeCertificate(leaf.cert);
    expect(info).to.deep.include({
      commonName: 'etcd-1',
      organizations: request.organizations,
      dnsNames: request.dnsNames,
      ips: ['192.0.2.1', '2001:db8::a', '::1', '::ffff:c000:201'],
      issuer: 'CN=test-ca',
      isCa: false,
      serverAuth: true,
      clientAuth: false,
      keyType: 'ec',
      keyId: keyIdOf(leaf.key),
    });
    expect(Date.now() - Date.parse(info.notBefore)).to.be.within(3_600_000, 3_660_000);
    expect(Date.parse(info.notAfter) - Date.parse(info.notBefore)).to.be.closeTo(241 * 3_600_000, 1000);
    const printed = openssl(['x509', '-in', 'leaf', '-noout', '-fingerprint', '-sha256'], { leaf: leaf.cert });
    expect(printed.replaceAll(':', '').toLowerCase()).to.include(`=${info.fingerprint}\n`);
    expect(describeCertificate(ca.cert)).to.include({ isCa: true, serverAuth: true, clientAuth: true });
  });

  it('never outlives the CA', async () => {
    const { cert } = await issueCertificate(ca, { ...request, days: 999 });
    expect(describeCertificate(cert).notAfter).to.equal(describeCertificate(ca.cert).notAfter);
  });

  it('tells two CAs of one name apart, and refuses the key of the other', async () => {
    const twin = await createAuthority({ commonName: 'test-ca', days: 30 });
    const { cert } = await issueCertificate(ca, request);
    expect([isSignedBy(cert, ca.cert), isSignedBy(cert, twin.cert)]).to.deep.equal([true, false]);
    expect(await refusal(issueCertificate({ ...ca, key: twin.key }, request))).to.include('another certificate');
  });

  it('refuses an expired CA, an encrypted key and names that are none', async () => {
    const expired = await createAuthority({ commonName: 'old', days: -0.01 });
    expect(await refusal(issueCertificate(expired, request))).to.include('expired');
    const key = createPrivateKey(ca.key).export({ type: 'pkcs8', format: 'pem', cipher: 'aes128', passphrase: 'word' });
    expect([keyIdOf(key), keyIdOf(ca.cert), keyIdOf('')]).to.deep.equal([undefined, undefined, undefined]);
    expect(await refusal(issueCertificate({ ...ca, key }, request))).to.include('encrypted');
    expect(await refusal(issueCertificate(ca, { ...request, ips: ['etcd-1'] }))).to.include('cannot be a name');
  });

  for (const [type, options, encoding] of [
    ['rsa', { modulusLength: 2048 }, 'pkcs1'],
    ['ec', { namedCurve: 'P-384' }, 'sec1'],
    ['ec', { namedCurve: 'P-521' }, 'pkcs8'],
    ['ed25519', {}, 'pkcs8'],
  ]) {
    it(`signs with an openssl CA whose key is ${type} in ${encoding}`, async () => {
      const key = generateKeyPairSync(type, options).privateKey.export({ type: encoding, format: 'pem' });
      const cert = openssl(['req', '-x509', '-key', 'key', '-subj', '/C=DE/O=a+OU=b/CN=ca'], { key });
      const leaf = await issueCertificate({ cert, key }, request);
      expect(openssl(['verify', '-CAfile', 'ca', 'leaf'], { ca: cert, leaf: leaf.cert })).to.equal('leaf: OK\n');
    });
  }

  const printed = (cert, ...what) => openssl(['x509', '-in', 'cert', '-noout', ...what], { cert });
  const subjectIn = (cert) => printed(cert, '-subject', '-nameopt', 'oneline,show_type,utf8,-esc_msb');
  const modelWith = (newKey, subject) =>
    openssl(
      ['req', '-x509', '-nodes', '-utf8', '-keyout', 'key', '-newkey', ...newKey.split(' '), '-subj', subject],
      {},
    );

  for (const [newKey, expected] of [
    ['rsa:2048', /rsaEncryption\s+Public-Key: \(2048 bit/],
    ['rsa:3072', /rsaEncryption\s+Public-Key: \(3072 bit/],
    ['rsa:1024', /rsaEncryption\s+Public-Key: \(2048 bit/],
    ['ec -pkeyopt ec_paramgen_curve:P-384', /NIST CURVE: P-384/],
    ['ec -pkeyopt ec_paramgen_curve:P-521', /NIST CURVE: P-521/],
    ['ec -pkeyopt ec_paramgen_curve:secp256k1', /NIST CURVE: P-256/],
    ['ed25519', /ED25519 Public-Key/],
  ]) {
    it(`makes a CA and a leaf after a model whose key is ${newKey}`, async () => {
      const like = likenessOf(describeCertificate(modelWith(newKey, '/CN=model')));
      const authority = await createAuthority({ commonName: 'ca', days: 1, ...like });
      const { cert } = await issueCertificate(authority, { ...request, ...like });
      for (const each of [authority.cert, cert]) expect(printed(each, '-text')).to.match(expected);
      expect(printed(cert, '-ext', 'keyUsage').includes('Key Encipherment')).to.equal(newKey.startsWith('rsa'));
      expect(openssl(['verify', '-CAfile', 'ca', 'leaf'], { ca: authority.cert, leaf: cert })).to.equal('leaf: OK\n');
    });
  }

  for (const subject of [
    '/C=CN/ST=HangZhou/L=XS/O=k8s/OU=System/CN=old',
    '/CN=old/O=pigsty/OU=etcd',
    `/DC=example/DC=org/O=Zürich, "a" #b/OU=${'x'.repeat(64)}/OU=${'y'.repeat(64)}/L=${'z'.repeat(128)}/CN=old`,
    '/O=a+OU=b/CN=first/CN=old/emailAddress=etcd@example.org/serialNumber=7',
    '/O=nameless',
  ]) {
    it(`keeps the subject ${subject.slice(0, 48)}, and changes only its common name`, async () => {
      const model = modelWith('ed25519', subject);
      const info = describeCertificate(model);
      const renewed = await issueCertificate(ca, { ...request, ...likenessOf(info), commonName: info.commonName });
      expect(subjectIn(renewed.cert)).to.equal(subjectIn(model));
      const expected = subjectIn(modelWith('ed25519', subject.replace(/(\/CN=old|$)/, '/CN=new')));
      const like = { ...likenessOf(info), commonName: 'new', days: 1 };
      const authority = await createAuthority(like);
      const { cert } = await issueCertificate(authority, { ...request, ...like });
      expect([subjectIn(authority.cert), subjectIn(cert)]).to.deep.equal([expected, expected]);
    });
  }

  it('takes an RSA key in the facts of an older release for one of 2048 bits', () => {
    expect(likenessOf({ keyType: 'rsa' }).keySpec).to.deep.equal({ type: 'rsa', bits: 2048 });
  });

  it('reads files with a BOM, CRLF, comments and keys as it reads clean ones', async () => {
    const leaf = await issueCertificate(ca, request);
    const saved = `\ufeff${leaf.key}\n# note\n${leaf.cert}\n${ca.cert}`.replaceAll('\n', ' \r\n');
    expect(splitPem(saved)).to.deep.equal([leaf.cert, ca.cert]);
    expect(keyIdOf(saved)).to.equal(describeCertificate(saved).keyId);
    expect(() => describeCertificate('text')).to.throw('Not a PEM certificate');
  });
});
