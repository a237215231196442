import { type UrlSetting, urlsOf } from '../../model/facts/settings.js';
import { isLoopback, parseUrl } from '../../model/facts/urls.js';
import { listed } from '../../model/words.js';
import { ownerOf } from '../../owners/index.js';
import { type Check, runningMembers, runningSettings } from '../examination.js';
import type { DoctorFinding } from '../finding.js';

/** The port for metrics alone gives no data away. */
const LISTENERS: UrlSetting[] = ['listen-client-urls', 'listen-client-http-urls', 'listen-peer-urls'];

export const plaintext: Check = (examination) =>
  runningMembers(examination).flatMap(({ name, etcd }): DoctorFinding[] => {
    const open = LISTENERS.flatMap((setting) => urlsOf(runningSettings(etcd), setting)).filter((url) => {
      const { scheme, host } = parseUrl(url);
      return scheme === 'http' && !isLoopback(host);
    });
    if (open.length === 0) return [];
    const owner = ownerOf(examination.cluster);
    return [
      {
        code: 'plaintext',
        severity: 'warning',
        host: name,
        message: 'It serves the network without TLS, so whoever is on the way can read and change the data',
        evidence: `it listens at ${listed(open)} (only loopback should be http)`,
        fix: owner.instead
          ? `Turn TLS on where ${owner.name} keeps etcd's settings.`
          : 'Turn on mutual TLS, once you have read what its plan means for the clients: quorate apply enable-tls',
      },
    ];
  });
