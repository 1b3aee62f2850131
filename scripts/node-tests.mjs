// Runs the files of tests/ that need no browser, several at a time since they mostly wait, or the others,
// one by one since browsers that compete for a core miss their ticks.

import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { build } from 'esbuild';

const files = readdirSync('tests', { recursive: true }).filter((name) => name.endsWith('.test.mjs')).map((name) => `tests/${name}`).sort();
const { metafile } = await build({ entryPoints: files, bundle: true, packages: 'external', external: ['*.js'], platform: 'node', format: 'esm', metafile: true, write: false, outdir: 'unused', logLevel: 'error' });
const inBrowser = Object.values(metafile.outputs).filter(({ imports }) => imports.some(({ path }) => path === 'puppeteer-core')).map(({ entryPoint }) => entryPoint);

const lanes = { 'without-browser': [3, files.filter((file) => !inBrowser.includes(file))], 'with-browser': [1, inBrowser] };
if (!Object.hasOwn(lanes, process.argv[2])) throw new Error(`usage: node-tests.mjs ${Object.keys(lanes).join(' | ')}`);
const [concurrency, lane] = lanes[process.argv[2]];
process.exitCode = spawnSync(process.execPath, ['--test', `--test-concurrency=${concurrency}`, '--test-reporter=spec', ...lane], { stdio: 'inherit' }).status ?? 1;
