// Runs the files of tests/ in three lanes. Those that open a browser get a core each, since a page that
// competes for one misses its ticks. Those in tests/crowd have so many pages that they run alone. The
// others mostly wait, so two of them share a core.

import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const files = readdirSync('tests', { recursive: true })
  .filter((name) => name.endsWith('.test.mjs'))
  .map((name) => `tests/${name}`);

// Bundling drops the support code that a file imports but never calls.
const { metafile, outputFiles } = await build({
  entryPoints: files,
  bundle: true,
  packages: 'external',
  external: ['*.js'],
  platform: 'node',
  format: 'esm',
  metafile: true,
  write: false,
  outdir: 'unused',
  logLevel: 'error',
});
const launching = outputFiles.filter(({ text }) => text.includes('puppeteer.launch(')).map(({ path }) => path);
const withBrowser = Object.entries(metafile.outputs)
  .filter(([path]) => launching.includes(resolve(path)))
  .map(([, { entryPoint }]) => entryPoint);

const cores = availableParallelism();
const isCrowd = (file) => file.startsWith('tests/crowd/');
const lanes = {
  'without-browser': [2 * cores, files.filter((file) => !withBrowser.includes(file))],
  'with-browser': [cores, withBrowser.filter((file) => !isCrowd(file))],
  crowd: [1, withBrowser.filter(isCrowd)],
};
if (!Object.hasOwn(lanes, process.argv[2])) throw new Error(`usage: node-tests.mjs ${Object.keys(lanes).join(' | ')}`);
const [concurrency, lane] = lanes[process.argv[2]];
process.exitCode =
  spawnSync(process.execPath, ['--test', `--test-concurrency=${concurrency}`, '--test-reporter=spec', ...lane], {
    stdio: 'inherit',
  }).status ?? 1;
