// The settings that cannot be declared, as a restart with a new value would cost identity, trust or data.

import type { Advice } from '../facts/facts.js';

/** Each `message` completes "as ...". */
const RESERVED: [RegExp, Advice][] = [
  [
    /^name$/,
    { message: "it is the member's identity", fix: 'Set etcd_member_name instead, and run: quorate apply reconfigure' },
  ],
  [
    /^data-dir$/,
    {
      message: 'the member would start without its data',
      fix: 'Set etcd_data_dir instead, and run: quorate apply reconfigure',
    },
  ],
  [
    /^wal-dir$/,
    {
      message: 'the member would start without its WAL',
      fix: 'On one host at a time: stop etcd, move the WAL, change wal-dir in its config, and start it.',
    },
  ],
  [
    /^(listen-(peer|client)|initial-advertise-peer|advertise-client)-urls$/,
    {
      message: 'peers and clients find the member by it',
      fix: 'To move a member, set etcd_ip and run: quorate apply\n    To go from http to https: quorate apply enable-tls',
    },
  ],
  [
    /^(initial-cluster|discovery|proxy)(-|$)/,
    {
      message: 'it is about which members the cluster has',
      fix: 'List the members under [etcd], [new_etcd] and [retired_etcd] instead, and run: quorate apply',
    },
  ],
  [
    /^force-new-cluster$/,
    {
      message: 'a start with it evicts every other member',
      fix: 'If a majority of the members is lost for good: quorate apply recover-quorum',
    },
  ],
  [
    /(^|-)((cert|key|crl|ca)-file|cert-auth|auto-tls|allowed-(cn|hostname)|san-verification)$/,
    {
      message: 'it decides whom the member trusts, or who trusts it',
      fix: 'Use the playbook enable-tls, redeploy-certificates or redeploy-ca. For any other change, edit the config by hand and run: quorate apply restart',
    },
  ],
  [
    /^(config-file|log-rotation-config-json|version|help)$/,
    { message: 'quorate cannot write it', fix: 'Edit the config by hand, and run: quorate apply restart' },
  ],
];

export function whyReserved(name: string): Advice | undefined {
  return RESERVED.find(([pattern]) => pattern.test(name))?.[1];
}
