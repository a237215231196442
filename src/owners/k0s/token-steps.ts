import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';
import { QuorateError } from '../../model/errors.js';
import { isClosed } from '../../model/facts/facts.js';
import { hostPort, parseUrl } from '../../model/facts/urls.js';
import { readFile, writeFiles } from '../../remote/files.js';
import { reach } from '../../remote/reach.js';
import type { Live, StepKind } from '../../steps/step.js';
import { onAController } from './objects.js';
import { changeDetails, detailsOf } from './setup.js';

/** Outlasts a drain, a leave and the longest install. A run that is cut short leaves the token valid until then. */
const EXPIRY = '2h';

interface TokenFile {
  host: string;
  path: string;
}

/** A join token is a kubeconfig, compressed and in base64. The ID is the part of its secret before the dot. */
function decode(token: string): { server?: string; id?: string } {
  try {
    const { clusters, users } = parse(gunzipSync(Buffer.from(token, 'base64')).toString());
    return { server: clusters[0].cluster.server, id: /^(\w+)\./.exec(users[0].user.token)?.[1] };
  } catch {
    return {};
  }
}

async function invalidate({ before, fleet }: Live, token: string): Promise<void> {
  const { id } = decode(token);
  if (id)
    await onAController(before, fleet, 'invalidate the join token', (root) => [
      'token',
      'invalidate',
      `--data-dir=${root}`,
      id,
    ]);
}

/** A token that is on a host is of no use: k0sctl voids it after the join, and others let it expire. */
export const giveToken: StepKind<TokenFile> = {
  kind: 'k0s-give-token',
  sign: '+',
  describe: ({ path }) =>
    `put a join token for ${EXPIRY} in ${path}, and check that the host reaches the address in it`,
  simulate: ({ host }, facts) => changeDetails(facts, { tokens: [...detailsOf(facts).tokens, host] }),

  async run({ host, path }, live) {
    const { before, fleet } = live;
    const create = (root: string): string[] => [
      'token',
      'create',
      `--data-dir=${root}`,
      '--role=controller',
      `--expiry=${EXPIRY}`,
    ];
    // The token names the controller that made it, which must still be there for the join.
    const token = (await onAController(before, fleet, 'make a join token', create, { except: host })).trim();
    if (!token)
      throw new QuorateError('k0s printed no join token', 'Try it on a controller: k0s token create --role=controller');
    const shell = await fleet.shell(host);
    const { server } = decode(token);
    if (server && isClosed(await reach(shell, parseUrl(server)))) {
      await invalidate(live, token);
      const message = `${host} cannot connect to ${hostPort(parseUrl(server))}, where k0s takes joins`;
      throw new QuorateError(message, 'Open that port, on the load balancer too if there is one, and run again.');
    }
    await writeFiles(shell, [{ path, data: token, mode: '600' }]);
  },
};

/** Whoever has a controller's token can fetch the cluster's CA keys. */
export const voidToken: StepKind<TokenFile> = {
  kind: 'k0s-void-token',
  sign: '-',
  describe: ({ path }) => `invalidate the join token in ${path}`,
  simulate: ({ host }, facts) =>
    changeDetails(facts, { tokens: detailsOf(facts).tokens.filter((each) => each !== host) }),

  async run({ host, path }, live) {
    await invalidate(live, String((await readFile(await live.fleet.shell(host), path)) ?? ''));
  },
};
