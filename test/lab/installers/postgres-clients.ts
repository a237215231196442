import type { Host } from '../host.js';
import { waitFor } from '../process.js';
import { AUTOBASE_TLS } from './autobase.js';
import { unitFile } from './layout.js';

const VIP_CONFIG = '/etc/patroni/vip-manager.yml';
const CONFD_CONFIG = '/etc/confd/confd.toml';
const CLIENTS = [
  { name: 'vip-manager', command: `/usr/bin/vip-manager --config=${VIP_CONFIG}`, config: VIP_CONFIG },
  { name: 'confd', command: '/usr/local/bin/confd', config: CONFD_CONFIG },
];

/** Stand-ins for vip-manager and confd, with autobase's units and files: copies of the first member's certificate. */
export async function installVipManagerAndConfd(host: Host, members: Host[], { tls = true } = {}): Promise<void> {
  const urls = members.map(({ ip }) => `${tls ? 'https' : 'http'}://${ip}:2379`);
  const [vip, confd] = ['/etc/patroni/tls/etcd', '/etc/confd/tls/etcd'];
  for (const name of tls ? ['ca.crt', 'server.crt', 'server.key'] : []) {
    const content = await (members[0] as Host).read(`${AUTOBASE_TLS}/${name}`);
    await host.writeAll([vip, confd].map((dir) => ({ path: `${dir}/${name}`, content })));
  }
  const vipFiles = `etcd-ca-file: ${vip}/ca.crt\netcd-cert-file: ${vip}/server.crt\netcd-key-file: ${vip}/server.key\n`;
  const confdFiles = `client_cakeys = "${confd}/ca.crt"\nclient_cert = "${confd}/server.crt"\nclient_key = "${confd}/server.key"\n`;
  await host.writeAll([
    {
      path: VIP_CONFIG,
      content: `dcs-type: etcd\ndcs-endpoints:\n${urls.map((url) => `  - ${url}\n`).join('')}
${tls ? vipFiles : ''}`,
    },
    {
      path: CONFD_CONFIG,
      content: `backend = "etcdv3"\nnodes = [\n${urls.map((url) => `    "${url}",\n`).join('')}  ]
${tls ? confdFiles : ''}`,
    },
    ...CLIENTS.flatMap(({ name, command, config }) => [
      {
        path: command.split(' ')[0] as string,
        content: `#!/bin/sh\nexec /opt/lab/node /opt/lab/programs/etcd-reader.mjs ${name} ${config}\n`,
        mode: 0o755,
      },
      unitFile(`/etc/systemd/system/${name}.service`, name, [`ExecStart=${command}`, 'Restart=on-failure']),
    ]),
  ]);
  await host.sh('systemctl enable --quiet --now vip-manager confd');
}

/** Waits until both, with what they have loaded, are served by exactly these members. */
export async function waitUntilServed(host: Host, members: Host[]): Promise<void> {
  const [now, wanted] = [Date.now(), members.map(({ ip }) => `https://${ip}:2379`).sort()];
  for (const { name } of CLIENTS) {
    await waitFor(`${name} to be served by ${wanted}`, async () => {
      const { since, served } = JSON.parse(await host.read(`/run/${name}.json`));
      return since >= now && `${served.sort()}` === `${wanted}`;
    });
  }
}
