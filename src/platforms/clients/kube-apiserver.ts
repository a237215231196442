import type { Client, Settings } from '../../model/facts/facts.js';
import { dialOwn } from '../../model/facts/urls.js';
import { addFlag, findFlag, setFlag } from '../config/flags.js';
import { CommandMask } from '../config/mask-command.js';
import { MASK } from '../mask.js';
import type { ClientChange } from '../platform.js';
import type { HostFile } from '../survey.js';

// What kube-apiserver's flags say about etcd, however the server is run.

const FILE_FLAGS = { caFile: 'etcd-cafile', certFile: 'etcd-certfile', keyFile: 'etcd-keyfile' } as const;

export function apiserverClient(
  file: Omit<HostFile, 'owner' | 'mode'>,
  flags: Settings,
): Omit<Client, 'platform' | 'active'> {
  const files = { caFile: flags['etcd-cafile'], certFile: flags['etcd-certfile'], keyFile: flags['etcd-keyfile'] };
  const elsewhere = Object.entries(flags).flatMap(([name, value]) =>
    name.startsWith('etcd-') ? [] : value.split(/[,:]/),
  );
  const address = { host: flags['bind-address'] ?? '0.0.0.0', port: Number(flags['secure-port'] ?? 6443) };
  return {
    name: 'kube-apiserver',
    file: file.path,
    digest: file.digest,
    excerpt: excerptOf(file.text),
    endpoints: (flags['etcd-servers'] ?? '').split(',').filter(Boolean),
    ...files,
    shared: Object.values(files).filter((path): path is string => !!path && elsewhere.includes(path)),
    handle: { health: `https://${dialOwn(address)}/readyz` },
  };
}

/** The lines that have etcd's flags, each on its own line number, with whatever else is on them masked. */
function excerptOf(text: string): string {
  const lines = text.split('\n');
  const follows = (index: number): boolean => /--etcd-[\w-]+\s*\\\s*$/.test(lines[index - 1] ?? '');
  const kept = lines.map((line, index) => (line.includes('--etcd-') || follows(index) ? line : ''));
  const command = new CommandMask({
    allowsFlag: (name) => name.startsWith('etcd-'),
    allowsVariable: () => false,
    hide: (secret) => secret && MASK,
  });
  return command.mask(`${kept.join('\n').trimEnd()}\n`);
}

export function editApiserver(text: string, _: Client, change: ClientChange): string {
  let edited = change.endpoints ? setFlag(text, 'etcd-servers', change.endpoints.join()) : text;
  for (const [field, flag] of Object.entries(FILE_FLAGS)) {
    const path = change[field as keyof typeof FILE_FLAGS];
    const [servers] = findFlag(edited, 'etcd-servers');
    if (path && servers && findFlag(edited, flag).length === 0) edited = addFlag(edited, servers, flag, path);
    else if (path) edited = setFlag(edited, flag, path);
  }
  return edited;
}
