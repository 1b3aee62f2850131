// Writes the files of docs/guides/wasm-game.md into a folder `race` in the one given, and runs its first commands.

import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { binary, root } from '../support/server.mjs';

const page = readFileSync(join(root, 'docs/guides/wasm-game.md'), 'utf8');
const cwd = join(process.argv[2], 'race');
symlinkSync(root, join(process.argv[2], 'tickseal'));

for (const [, name, text] of page.matchAll(/^`(\S+)`:\n\n```\w+\n(.*?)^```$/gms)) {
  mkdirSync(dirname(join(cwd, name)), { recursive: true });
  writeFileSync(join(cwd, name), text);
}
const [, commands] = page.match(/^```sh\n(.*?)^```$/ms);
execFileSync('sh', ['-exc', commands], {
  cwd,
  stdio: 'inherit',
  env: { ...process.env, PATH: `${dirname(binary)}:${process.env.PATH}` },
});
