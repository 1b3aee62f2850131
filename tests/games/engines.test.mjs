// One bundle plays alike in V8, SpiderMonkey, JavaScriptCore and the server's QuickJS.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { callAsOperator, judged } from '../support/api.mjs';
import { launchFirefox, newPage } from '../support/browser.mjs';
import { bundleGame, CLICKER, FOOTBALL, SHOOTER } from '../support/bundles.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';
import { which } from '../support/which.mjs';

const GAMES = {
  football: [FOOTBALL, '{"seconds":15}'],
  shooter: [SHOOTER, '1800'],
  clicker: [CLICKER, '600'],
  // The heaviest game that must verify. It outlasts the server's reserve of fuel.
  heap: ['bench/netcode/heap.mjs', '180'],
};

/** The shell has neither class. These games' options and results are ASCII. */
const JSC_PRELUDE = `
  globalThis.TextEncoder = class { encode = (text) => Uint8Array.from(text, (letter) => letter.charCodeAt(0)) };
  globalThis.TextDecoder = class { decode = (bytes) => String.fromCharCode(...bytes) };`;

test('two games with planck and two without have the same hashes in four engines', async (t) => {
  const site = tempDir();
  writeFileSync(join(site, 'index.html'), '<!doctype html>');
  writeFileSync(join(site, 'prelude.js'), JSC_PRELUDE);
  copyFileSync(join(root, 'tests/games/random-match.mjs'), join(site, 'random-match.mjs'));
  for (const [name, [source, options]] of Object.entries(GAMES)) {
    copyFileSync(bundleGame(t, source), join(site, `${name}.mjs`));
    const player = `import { tickseal } from './${name}.mjs';
      import { playRandomMatch } from './random-match.mjs';
      export const lines = playRandomMatch(tickseal, ${JSON.stringify({ options, seats: 4, seed: 16 })});`;
    writeFileSync(join(site, `play-${name}.mjs`), player);
    const printer = `import './prelude.js'; import { lines } from './play-${name}.mjs'; print(JSON.stringify(lines));`;
    writeFileSync(join(site, `print-${name}.mjs`), printer);
  }
  const [server, firefox] = await Promise.all([startServer(t, { args: ['--web-root', site] }), launchFirefox(t)]);
  const page = await newPage(firefox);
  await page.goto(`${server.url}/`);

  for (const name of Object.keys(GAMES)) {
    await t.test(name, async () => {
      const { lines } = await import(join(site, `play-${name}.mjs`));
      const claims = lines.flatMap(({ claim }) => claim ?? []);
      assert.ok(new Set(claims.map(({ state }) => state)).size >= (name === 'heap' ? 3 : 10));

      const inFirefox = await page.evaluate(
        async (url) => JSON.stringify((await import(url)).lines),
        `${server.url}/play-${name}.mjs`,
      );
      assert.deepEqual(JSON.parse(inFirefox), lines);
      assert.deepEqual(JSON.parse(execFileSync(which('jsc'), ['-m', join(site, `print-${name}.mjs`)])), lines);

      const report = await judged(server, lines.map((line) => `${JSON.stringify(line)}\n`).join(''), callAsOperator);
      assert.deepEqual([report.verdict, report.result], ['verified', claims.at(-1).result], report.message);
      assert.match(report.message, /gives every claim/);
    });
  }
});
