import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { readCaFile } from '../../src/discovery/ca-file.js';
import { CertificateReader } from '../../src/discovery/certificates.js';
import { interpret } from '../../src/model/cluster/cluster.js';
import { Refusal } from '../../src/model/errors.js';
import { describeCertificate, splitPem } from '../../src/pki/inspect.js';
import { signByCommand } from '../../src/steps/support/signer.js';

const REQUEST = {
  commonName: 'etcd-2',
  organizations: [],
  dnsNames: ['etcd-2.example.com'],
  ips: ['192.0.2.12', '2001:db8::12'],
  serverAuth: true,
  clientAuth: true,
};
const NAMES = 'subjectAltName=DNS:etcd-2.example.com,IP:192.0.2.12,IP:2001:db8::12';

describe("a company's CA", () => {
  let dir = '';
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: dir, stdio: 'pipe' });
  const pem = (name) => readFileSync(join(dir, `${name}.pem`), 'utf8');
  const blank = () => ({ now: new Date().toISOString(), hosts: [], answers: [], certificates: {}, caKeys: [] });

  before(() => {
    dir = mkdtempSync(join(tmpdir(), 'quorate-test-'));
    const ca = (name, more = '') =>
      `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 999 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`;
    const below = '-CA root.pem -CAkey root.key';
    const narrow = "-addext 'nameConstraints=critical,permitted;DNS:example.org'";
    sh([ca('root'), ca('other'), ca('middle', below), ca('narrow', `${below} ${narrow}`)].join('\n'));
    sh(ca('brief', `${below} -days 2`));
  });
  after(() => rmSync(dir, { recursive: true }));

  describe('behind etcd_sign_command', () => {
    const by = (ca, more = '-copy_extensions copy') =>
      `openssl x509 -req -CA ${ca}.pem -CAkey ${ca}.key -days 99 ${more}`;
    const withOnly = (...extensions) => `printf '${extensions.join('\\n')}' >ext; ${by('root', '-extfile ext')}`;

    function sign(command, { vars = {}, trusted = 'root', ...more } = {}) {
      const facts = blank();
      const reader = new CertificateReader();
      const [ca] = reader.fingerprints(pem(trusted));
      reader.link(facts);
      const cluster = interpret({ hosts: [], vars: { etcd_sign_command: `cd ${dir}; ${command}`, ...vars } }, facts);
      return signByCommand(cluster, { holder: 'etcd-2', request: REQUEST, days: 99, ca, caPem: pem('root'), ...more });
    }
    async function refusal(command, options) {
      const error = await sign(command, options).catch((thrown) => thrown);
      expect(error).to.be.instanceOf(Refusal);
      return error.message;
    }

    it('gets a request with the names and usages, and the same in its environment', async () => {
      const { cert } = await sign(`env | grep ^QUORATE_ | sort >env; ${by('root')}`);
      expect(describeCertificate(cert)).to.deep.include(REQUEST);
      expect(readFileSync(join(dir, 'env'), 'utf8'))
        .to.include('QUORATE_IP_ADDRESSES=192.0.2.12,2001:db8::12\n')
        .and.include('QUORATE_USAGES=serverAuth,clientAuth\n');
    });

    it('keeps the intermediates of the answer, and no root, stranger or chatter', async () => {
      const { cert, issuer } = await sign(
        `echo Signed.; ${by('middle')}; cat root.pem other.pem middle.pem | sed 's/$/\\r/'`,
      );
      expect(splitPem(cert).slice(1)).to.deep.equal([pem('middle')]);
      expect(issuer).to.equal(pem('middle'));
    });

    it('may be an intermediate whose root is not known', async () => {
      const { issuer } = await sign(`${by('middle')}; cat middle.pem`, { caPem: undefined, trusted: 'other' });
      expect(issuer).to.equal(pem('middle'));
    });

    for (const [what, command, said] of [
      ['fails', 'echo permission denied >&2; exit 2', /failed \(exit 2\) for etcd-2.*\n +permission denied/],
      ['prints nothing', 'true', /printed no PEM certificate/],
      ['prints the request', 'cat', /printed no PEM certificate/],
      ['prints a damaged certificate', `${by('root')} | sed 3d`, /printed no PEM certificate/],
      ['prints without end', 'yes', /too much output/],
      ['prints the CA', 'cat root.pem', /is for another key/],
      ['drops the names', by('root', ''), /does not name etcd-2.example.com, 192.0.2.12 and 2001:db8::12/],
      ['drops a usage', withOnly(NAMES, 'extendedKeyUsage=serverAuth'), /lacks the usage clientAuth/],
      ['makes a CA', withOnly(NAMES, 'basicConstraints=CA:TRUE'), /is a CA's/],
      ['forbids signatures', withOnly(NAMES, 'keyUsage=nonRepudiation'), /TLS refuses/],
      ['changes the common name', `${by('root')} -subj /CN=root`, /has the common name "root"/],
      ['signs with another CA', `${by('other')}; cat other.pem`, /is from CN=other, which does not lead to CA root/],
      ['leaves out the intermediate', by('middle'), /is from CN=middle, which does not lead/],
      ['signs beyond its name constraints', `${by('narrow')}; cat narrow.pem`, /TLS refuses/],
      ['signs for no time', `${by('root')} -days 0`, /expired on/],
    ]) {
      it(`is refused if it ${what}`, async () => expect(await refusal(command)).to.match(said));
    }

    it('is refused if the certificate would be due at once', async () => {
      expect(await refusal(by('root'), { renewDays: 100 })).to.include('due for renewal at once');
    });

    it('is refused if its intermediate would make it due at once', async () => {
      expect(await refusal(`${by('brief')}; cat brief.pem`, { renewDays: 30 })).to.include('with its CA brief');
    });

    it('must show its CA where the cluster has none yet', async () => {
      expect(await refusal(by('middle'), { caPem: undefined })).to.include('comes without the certificate of its CA');
    });

    it('is ended, with all that it started, if it hangs', async () => {
      const hang = '(sleep 1.5; touch outlived) & sleep 99';
      expect(await refusal(hang, { vars: { etcd_sign_timeout: 1 } })).to.include('gave no answer in 1 s');
      await sleep(1000);
      expect(existsSync(join(dir, 'outlived'))).to.equal(false);
    });
  });

  it('ends the certificates below it when it expires, unless the hosts have its renewal', () => {
    sh(`openssl req -x509 -key brief.key -subj /CN=brief -CA root.pem -CAkey root.key -days 999 -out renewed.pem
      openssl req -new -key other.key -subj /CN=leaf | openssl x509 -req -CA brief.pem -CAkey brief.key -days 99 -out leaf.pem`);
    const endOfLeaf = (...onHost) => {
      const [facts, reader] = [blank(), new CertificateReader()];
      const files = ['leaf', 'root', ...onHost].map((name) => ({ path: name, text: pem(name) }));
      reader.read({ allFiles: () => files, all: () => [] }, { name: 'etcd-1', pki: {} });
      // As etcd_ca_file would, which no member has seen.
      reader.fingerprints(pem('renewed'));
      reader.link(facts);
      return facts.certificates[describeCertificate(pem('leaf')).fingerprint].notAfter;
    };
    expect(endOfLeaf('brief')).to.equal(describeCertificate(pem('brief')).notAfter);
    expect(endOfLeaf('brief', 'renewed')).to.equal(describeCertificate(pem('leaf')).notAfter);
  });

  describe('in etcd_ca_file', () => {
    async function read(text) {
      const facts = blank();
      writeFileSync(join(dir, 'given'), text);
      const { certs, problem } = await readCaFile(join(dir, 'given'), new CertificateReader(), facts);
      return problem ?? certs.map((each) => facts.certificates[each].commonName);
    }

    it('is the lowest of one chain, in any order and however the file was saved', async () => {
      expect(await read(pem('root') + pem('middle'))).to.deep.equal(['middle', 'root']);
      expect(await read(`\ufeff${pem('middle')}\n\n${pem('root')}`.replaceAll('\n', '\r\n'))).to.deep.equal([
        'middle',
        'root',
      ]);
      expect(await read(pem('middle'))).to.deep.equal(['middle']);
    });

    it('is not guessed at', async () => {
      expect(await read(pem('middle') + pem('other'))).to.equal('holds CAs that are not one chain');
      expect(await read('')).to.equal('holds no PEM certificate');
    });
  });
});
