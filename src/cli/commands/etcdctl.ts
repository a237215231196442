import { etcdctl as runEtcdctl } from '../../index.js';
import { libraryOptions } from '../library-options.js';
import type { CommonFlags } from '../options.js';
import { plain } from '../render/plain.js';

export async function etcdctl(args: string[], flags: CommonFlags & { member?: string }): Promise<number> {
  const { code, stderr } = await runEtcdctl({
    ...(await libraryOptions(flags)),
    args,
    member: flags.member,
    stdin: process.stdin,
    stdout: process.stdout,
    onNotice: (text) => process.stderr.write(`${plain(text)}\n`),
  });
  process.stderr.write(plain(stderr));
  return code;
}
