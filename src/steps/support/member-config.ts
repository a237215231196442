import type { ConfigFile, HostFacts, Installation } from '../../model/facts.js';
import { type ConfigEdit, editMemberConfig } from '../../platforms/config/edit.js';
import type { FileToWrite } from '../../remote/files.js';
import type { Shell } from '../../remote/shell.js';
import { readForEdit } from './edit-text.js';

export function editedFiles(etcd: Installation, site: HostFacts, edit: ConfigEdit, files = etcd.files): ConfigFile[] {
  return editMemberConfig(files, etcd, site.hostname ?? site.name, edit);
}

/** Reads an installation's files from `source`, and makes the edit for `site`. */
export async function readEdited(
  source: Shell,
  etcd: Installation,
  site: HostFacts,
  edit: ConfigEdit,
): Promise<(FileToWrite & { file: ConfigFile; changed: boolean })[]> {
  const originals = await Promise.all(
    etcd.files.map(async (file) => ({ file, ...(await readForEdit(source, file.path)) })),
  );
  const edited = editedFiles(
    etcd,
    site,
    edit,
    originals.map(({ file, text }) => ({ ...file, text })),
  );
  return originals.map(({ file, text, encode }, i) => {
    const after = edited[i]?.text ?? text;
    return { file, path: file.path, data: encode(after), changed: after !== text };
  });
}
