import type { ConfigFile, HostFacts, Installation } from '../../model/facts/facts.js';
import { type ConfigEdit, editMemberConfig } from '../../platforms/config/edit.js';
import type { FileToWrite } from '../../remote/files.js';
import type { Shell } from '../../remote/shell.js';
import { locateManifest, parkedCopy, readForEdit } from './edit-text.js';

export function editedFiles(
  etcd: Installation,
  machine: HostFacts,
  edit: ConfigEdit,
  files = etcd.files,
): ConfigFile[] {
  return editMemberConfig(files, etcd, machine.hostname ?? machine.name, edit);
}

/** Reads an installation's files from `source`, and makes the edit for `machine`. Each comes with the path to write. */
export async function readEdited(
  source: Shell,
  etcd: Installation,
  machine: HostFacts,
  edit: ConfigEdit,
): Promise<(FileToWrite & { file: ConfigFile; changed: boolean; editedPath: string })[]> {
  const originals = await Promise.all(
    etcd.files.map(async (file) => {
      const path = file.syntax === 'manifest' ? await locateManifest(source, file.path) : file.path;
      return { file, ...(await readForEdit(source, path)) };
    }),
  );
  const edited = editedFiles(
    etcd,
    machine,
    edit,
    originals.map(({ file, text }) => ({ ...file, text })),
  );
  return Promise.all(
    originals.map(async ({ file, text, encode }, i) => {
      const after = edited[i]?.text ?? text;
      const changed = after !== text;
      const parks = changed && file.syntax === 'manifest' && source.host === machine.name;
      return {
        file,
        path: parks ? await parkedCopy(source, file.path) : file.path,
        data: encode(after),
        changed,
        editedPath: edited[i]?.path ?? file.path,
      };
    }),
  );
}

/** The files as `readEdited` makes them, under the paths that they have on `machine` and with their real text. */
export async function readAsEdited(
  source: Shell,
  etcd: Installation,
  machine: HostFacts,
  edit: ConfigEdit = { renames: {}, changes: {} },
): Promise<ConfigFile[]> {
  const files = await readEdited(source, etcd, machine, edit);
  return files.map(({ file, data, editedPath }) => ({
    ...file,
    path: editedPath,
    text: new TextDecoder().decode(Buffer.from(data)),
  }));
}
