// Runs every file of tests/: first those without a browser, several at a time since they mostly wait, and
// then the others one by one, since browsers that compete for a core miss their ticks.

import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { build } from 'esbuild';

const files = readdirSync('tests', { recursive: true }).filter((name) => name.endsWith('.test.mjs')).map((name) => `tests/${name}`).sort();
const { metafile } = await build({ entryPoints: files, bundle: true, packages: 'external', external: ['*.js'], platform: 'node', format: 'esm', metafile: true, write: false, outdir: 'unused', logLevel: 'error' });
const inBrowser = Object.values(metafile.outputs).filter(({ imports }) => imports.some(({ path }) => path === 'puppeteer-core')).map(({ entryPoint }) => entryPoint);

const passes = (concurrency, some) => spawnSync(process.execPath, ['--test', `--test-concurrency=${concurrency}`, '--test-reporter=spec', ...some], { stdio: 'inherit' }).status === 0;
const outcomes = [passes(3, files.filter((file) => !inBrowser.includes(file))), passes(1, inBrowser)];
process.exitCode = outcomes.every(Boolean) ? 0 : 1;
