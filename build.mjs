// Loading the source and its libraries file by file costs most of a second, so they ship as a few chunks.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { tsImport } from 'tsx/esm/api';

/** Parses etcd3's rpc.proto now, so that no run has to. */
const parsedSchema = {
  name: 'parsed-schema',
  setup(bundler) {
    bundler.onLoad({ filter: /remote[/\\]grpc[/\\]schema\.ts$/ }, async ({ path }) => {
      const { SCHEMA } = await tsImport(pathToFileURL(path).href, import.meta.url);
      return { contents: `export const SCHEMA = ${JSON.stringify(SCHEMA)};` };
    });
  },
};

const { metafile } = await build({
  entryPoints: ['src/cli/main.ts', 'src/index.ts'],
  outdir: 'dist/src',
  // As deep as the source's own files, which find the package's root from where they are.
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  // ssh2 has a native part, and few runs load any of the others.
  external: ['ssh2', 'execa', 'listr2', '@grpc/proto-loader'],
  plugins: [parsedSchema],
  platform: 'node',
  target: 'node20.19',
  format: 'esm',
  metafile: true,
  preserveSymlinks: true,
  // What CommonJS libraries expect.
  banner: {
    js: "import { createRequire as requireFor } from 'node:module'; const require = requireFor(import.meta.url);",
  },
  define: { __dirname: 'import.meta.dirname' },
});

const bundled = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const notices = [...new Set(bundled)].sort().map((dir) => {
  const { name, version, license } = JSON.parse(readFileSync(`${dir}/package.json`, 'utf8'));
  const files = readdirSync(dir).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`# ${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${dir}/${file}`, 'utf8'))].join(
    '\n\n',
  );
});
writeFileSync('dist/LICENSES.txt', notices.join('\n\n'));
