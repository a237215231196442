import { posix } from 'node:path';
import type { Installation } from '../model/facts/facts.js';
import { sh } from '../remote/quote.js';

/** A script that finds etcdctl and etcdutl beside the member's etcd first, which need not be on the PATH. */
export function withToolsOf(etcd: Installation | undefined, script: string): string {
  return etcd?.binary ? `${sh`PATH=${posix.dirname(etcd.binary)}:$PATH`}; ${script}` : script;
}
