// Bundles of TypeScript games, made by the built SDK's own command.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root, tempDir } from './server.mjs';

export const SHOOTER = join(root, 'tests/games/sources/shooter.ts');
export const CLICKER = join(root, 'tests/games/sources/clicker.ts');
export const FOOTBALL = join(root, 'examples/football/src/game.ts');

/** Runs `tickseal-bundle` to its end. Gives `status`, `stdout` and `stderr`. */
export function ticksealBundle(args, cwd) {
  return spawnSync(process.execPath, [join(root, 'sdk/bin/tickseal-bundle.js'), ...args], { cwd, encoding: 'utf8' });
}

const bundles = new Map();

/** The path of a bundle of the game at `path`. Each game is bundled once in a process. */
export function bundleGame(_test, path) {
  if (!bundles.has(path)) {
    const out = join(tempDir(), 'game.js');
    const { status, stderr } = ticksealBundle([resolve(root, path), '--out', out]);
    assert.equal(status, 0, stderr);
    bundles.set(path, out);
  }
  return bundles.get(path);
}

/** The path of a bundle of `text`, whose messages call it `game.ts`. */
export function bundleSource(test, text) {
  const path = join(tempDir(), 'game.ts');
  writeFileSync(path, text);
  return bundleGame(test, path);
}
