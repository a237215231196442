import { Survey } from '../../src/platforms/survey.js';

export type Said = Record<string, Record<string, string>>;

/** A host with these files, whose answers are by tag and key. Gives the scripts that it was asked, too. */
export function surveyOf(files: Record<string, string>, said: Said) {
  const all = Object.entries(files).map(([path, text]) => ({
    path,
    text,
    digest: '',
    owner: 'root:root',
    mode: '600',
  }));
  const scripts: string[] = [];
  return Object.assign(new Survey(undefined as never), {
    scripts,
    ask: async (...more) => void scripts.push(...more),
    file: (path) => all.find((file) => file.path === path),
    allFiles: () => all,
    all: (tag) => Object.entries(said[tag] ?? {}).map(([key, text]) => ({ key, text })),
  });
}

/** What systemd says of one enabled unit in /etc. */
export const unit = (id: string): Said => ({
  units: {
    '': `Id=${id}\nLoadState=loaded\nActiveState=active\nUnitFileState=enabled\nFragmentPath=/etc/systemd/system/${id}`,
  },
});
