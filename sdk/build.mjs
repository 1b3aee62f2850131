// Compiles the package into `dist`, file by file, so that a game's bundler takes only what it uses.

import { spawnSync } from 'node:child_process';
import { cpSync, renameSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const path = (name) => fileURLToPath(new URL(name, import.meta.url));

// Built aside, so that `dist` is whole for whatever is running from it meanwhile.
const next = path('node_modules/.cache/dist');
rmSync(next, { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const args = [tsc, '--project', path('tsconfig.json'), '--outDir', next];
process.exitCode = spawnSync(process.execPath, args, { stdio: ['ignore', 2, 2] }).status ?? 1;
cpSync(path('src/match/generated'), `${next}/match/generated`, {
  recursive: true,
  filter: (name) => !name.endsWith('.sha256'),
});
cpSync(path('../LICENSE'), `${next}/LICENSE`);
rmSync(path('dist'), { recursive: true, force: true });
renameSync(next, path('dist'));
