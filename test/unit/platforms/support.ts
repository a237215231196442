import { expect } from 'chai';
import { CLIENT_PLATFORMS, clientPlatform } from '../../../src/platforms/index.js';
import { Survey } from '../../../src/platforms/survey.js';

/** A host that has these files, and says these things when asked. */
export function surveyOf(files: Record<string, string>, said: Record<string, string> = {}) {
  const all = Object.entries(files).map(([path, text]) => ({
    path,
    text,
    digest: '',
    owner: 'root:root',
    mode: '600',
  }));
  return Object.assign(new Survey(undefined as never), {
    ask: async () => {},
    file: (path) => all.find((file) => file.path === path),
    allFiles: () => all,
    all: (tag) => (tag in said ? [{ key: said[tag], text: said[tag] }] : []),
  });
}

export const failure = (work: Promise<unknown>) =>
  work.then(
    () => 'no error',
    ({ message }) => message,
  );
const URLS = ['https://10.0.0.1:2379', 'https://10.0.0.3:2379'];

export async function clientsIn(survey: Survey, host: object) {
  const found = CLIENT_PLATFORMS.map((platform) => platform.detect(survey, { vars: {}, ...host } as never));
  return (await Promise.all(found)).flat();
}

/** Member 2 gives way to member 3, in the file and in its excerpt, and no secret is among the facts. */
export function expectFollows(client, text: string, expected = text.replace('10.0.0.2', '10.0.0.3')) {
  const edit = (from) => clientPlatform(client).edit(from, client, { endpoints: URLS });
  expect(edit(text)).to.equal(expected);
  expect(edit(client.excerpt)).to.include('10.0.0.3').and.not.include('10.0.0.2');
  expect(JSON.stringify(client)).to.not.include('hunter2');
}
