// Writes the tutorial's files into the folder TUTORIAL_PROJECT, and runs its `sh` blocks there.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tutorialFiles } from '../sdk/football.mjs';
import { project } from '../sdk/project.mjs';
import { root } from '../support/server.mjs';

const cwd = process.env.TUTORIAL_PROJECT;
project(tutorialFiles(), cwd);
for (const [, commands] of readFileSync(join(root, 'docs/guides/typescript-game.md'), 'utf8').matchAll(
  /^```sh\n(.*?)^```$/gms,
)) {
  execFileSync('sh', ['-exc', commands], { cwd, stdio: 'inherit' });
}
// The command, as npm has installed it.
execFileSync('npx', ['--no', '--', 'tickseal-bundle', 'src/game.ts', '--out', 'by-hand.js'], { cwd, stdio: 'inherit' });
