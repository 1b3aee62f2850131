// Compiles the package into `dist`, file by file, so that a game's bundler takes only what it uses.

import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

const path = (name) => fileURLToPath(new URL(name, import.meta.url));

rmSync(path('dist'), { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
execFileSync(process.execPath, [tsc, '--project', path('tsconfig.build.json')], { stdio: ['ignore', 2, 2] });
cpSync(path('src/match/generated'), path('dist/match/generated'), {
  recursive: true,
  filter: (name) => !name.endsWith('.sha256'),
});
cpSync(path('../LICENSE'), path('dist/LICENSE'));
