import { execFile } from 'node:child_process';
import { hostname, userInfo } from 'node:os';
import { promisify } from 'node:util';
import type { Connection } from '../../model/connection.js';
import { ConnectError } from '../errors.js';

/** What OpenSSH would do for a host, given the inventory and the SSH config. */
export interface SshConfig {
  /** The inventory name, for messages. */
  name: string;
  hostname: string;
  port: number;
  user: string;
  identityFiles: string[];
  identitiesOnly: boolean;
  agent: string | undefined;
  /** The name that the host has in known_hosts. */
  knownAs: string;
  hostKeyAlias: string | undefined;
  userKnownHosts: string[];
  globalKnownHosts: string[];
  strictHostKeys: string;
  /** The program and arguments of a ProxyJump or ProxyCommand. */
  proxy: string[] | undefined;
  /** Where the operator's own master for this host would listen. */
  controlPath: string | undefined;
  /** The options that are set, and that node-ssh cannot follow. */
  onlyOpenSsh: string[];
  /** The arguments with which `ssh` reaches the host. */
  args: string[];
}

const SSH_PORT = 22;
/** `ssh -G` may run a `Match exec` command or look a name up. */
const CONFIG_MS = 30_000;

const BEYOND_NODE_SSH = [
  'CertificateFile',
  'PKCS11Provider',
  'RevokedHostKeys',
  'KnownHostsCommand',
  'VerifyHostKeyDNS',
  'GSSAPIKeyExchange',
  'NoHostAuthenticationForLocalhost',
  'ProxyUseFdpass',
  'BindAddress',
  'BindInterface',
];
/** What node-ssh chooses first. A config that leaves one out has a policy, which only OpenSSH would keep. */
const NODE_SSH_ALGORITHMS = { KexAlgorithms: 'curve25519-sha256', Ciphers: 'aes128-gcm@openssh.com' };

export async function resolveConfig(connection: Connection): Promise<SshConfig> {
  const { name, address, privateKeyFile } = connection;
  // Both go on ssh's command line and into a ProxyCommand, where they must not read as an option or as shell syntax.
  const badAddress = !/^[\w:][\w.:%@+-]*$/.test(address);
  const badUser = connection.user !== undefined && /^-|[^\w.@\\+ -]/.test(connection.user);
  if (badAddress || badUser) {
    const login = JSON.stringify(connection.user ? `${connection.user}@${address}` : address);
    throw new ConnectError('network', `${name}: ${login} is not an SSH address`, 'Mend ansible_host or ansible_user.');
  }
  const args = [
    ...(connection.port === undefined ? [] : ['-p', String(connection.port)]),
    ...(connection.user === undefined ? [] : ['-l', connection.user]),
    ...(privateKeyFile === undefined ? [] : ['-i', privateKeyFile]),
    // The log level is quorate's to choose, as it reads the log.
    ...connection.sshArgs.filter((word) => !/^-(q|v+)$/.test(word)),
    address,
  ];
  const lines = (await askOpenSsh(name, args)).split('\n');
  const all = (key: string): string[] =>
    lines.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length + 1));
  const one = (key: string): string | undefined => all(key)[0];

  const host = one('hostname') ?? address;
  const port = Number(one('port'));
  // OpenSSH takes the home directory from the password file, not from $HOME.
  const { homedir, username, uid } = userInfo();
  const user = one('user') ?? username;
  // These are the %-tokens of ssh_config(5), which `ssh -G` leaves unexpanded.
  const tokens: Record<string, string | number> = {
    '%': '%',
    h: host,
    p: port,
    r: user,
    n: address,
    k: one('hostkeyalias') ?? address,
    d: homedir,
    u: username,
    i: uid,
    l: hostname(),
  };
  const expand = (text: string): string => text.replace(/%(.)/g, (whole, letter) => String(tokens[letter] ?? whole));
  const path = (text: string): string => expand(text).replace(/^~(?=\/)/, homedir);
  const paths = (key: string): string[] =>
    (one(key) ?? 'none')
      // ssh prints the list without quotes, so a space ends a path only before the start of another.
      .split(/ (?=[/~%]|\.\.?\/)/)
      .filter((file) => file !== 'none')
      .map(path);

  const command = one('proxycommand');
  const jump = one('proxyjump');
  let proxy: string[] | undefined;
  if (jump) proxy = jumpCommand(expand(jump), `[${host}]:${port}`, connection.sshArgs);
  else if (command) proxy = ['sh', '-c', `exec ${expand(command)}`];
  return {
    name,
    hostname: host,
    port,
    user,
    // ssh leaves out a key file that does not exist, which the operator needs to hear about.
    identityFiles: [...new Set([...(privateKeyFile ? [privateKeyFile] : []), ...all('identityfile')].map(path))],
    identitiesOnly: one('identitiesonly') === 'yes',
    agent: agentSocket(one('identityagent'), path),
    knownAs: (one('hostkeyalias') ?? (port === SSH_PORT ? host : `[${host}]:${port}`)).toLowerCase(),
    hostKeyAlias: one('hostkeyalias'),
    userKnownHosts: paths('userknownhostsfile'),
    globalKnownHosts: paths('globalknownhostsfile'),
    strictHostKeys: one('stricthostkeychecking') ?? 'ask',
    proxy,
    controlPath: paths('controlpath')[0],
    onlyOpenSsh: onlyOpenSsh(one),
    args,
  };
}

function onlyOpenSsh(setting: (key: string) => string | undefined): string[] {
  const isOn = (option: string): boolean => !['none', 'no', 'false', undefined].includes(setting(option.toLowerCase()));
  const bansDefault = ([option, used]: [string, string]): boolean => !setting(option.toLowerCase())?.includes(used);
  const banning = Object.entries(NODE_SSH_ALGORITHMS).filter(bansDefault);
  return [...BEYOND_NODE_SSH.filter(isOn), ...banning.map(([option]) => option)];
}

/** IdentityAgent is `none`, the name of an environment variable, or a path. */
function agentSocket(setting: string | undefined, expandPath: (text: string) => string): string | undefined {
  if (setting === 'none') return undefined;
  if (setting === undefined || setting === 'SSH_AUTH_SOCK') return process.env.SSH_AUTH_SOCK;
  return setting.startsWith('$') ? process.env[setting.replace(/[${}]/g, '')] : expandPath(setting);
}

async function askOpenSsh(name: string, args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)('ssh', ['-G', ...args], { timeout: CONFIG_MS })).stdout;
  } catch (error) {
    const { code, stderr } = error as { code?: string; stderr?: string };
    if (code === 'ENOENT') {
      const message = `${name}: the ssh program, which reads the SSH config, is not on this machine's PATH`;
      throw new ConnectError('network', message, 'Install the OpenSSH client.', { cause: error });
    }
    const message = `${name}: ssh rejects the settings: ${stderr?.split(/^usage:/m)[0]?.trim() || code}`;
    throw new ConnectError('network', message, 'Mend ansible_ssh_common_args or the SSH config.', { cause: error });
  }
}

/** As in OpenSSH, a jump host gets the config file but none of the other options. */
function jumpCommand(jump: string, target: string, sshArgs: string[]): string[] {
  const hops = jump.split(',');
  const last = hops.pop()?.replace(/^ssh:\/\//, '');
  const file = sshArgs.flatMap((word, at) =>
    word.startsWith('-F') ? ['-F', word.slice(2) || `${sshArgs[at + 1]}`] : [],
  );
  const earlier = hops.length > 0 ? ['-J', hops.join(',')] : [];
  return ['ssh', ...file, ...earlier, '-o', 'BatchMode=yes', '-W', target, `ssh://${last}`];
}
