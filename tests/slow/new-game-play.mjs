// The rest of docs/guides/wasm-game.md, for the game that was built in GAME_FOLDER.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchChromium, launchFirefox, newPage } from '../support/browser.mjs';
import { text, waitForText } from '../support/demo.mjs';
import { startServer, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const cwd = process.env.GAME_FOLDER;

test('the new game is played in two browsers, shown and verified', { timeout: 170_000 }, async (t) => {
  const server = await startServer(t, { dataDir: join(cwd, 'tickseal-data'), args: ['--web-root', join(cwd, 'web')] });
  const pages = await Promise.all(
    [launchChromium(t, { desktop: true }), launchFirefox(t)].map(async (browser) => newPage(await browser)),
  );
  for (const page of pages) await page.goto(server.url);
  const [chromium, firefox] = pages;
  await waitForText(firefox, '#news', /Run!/);
  await chromium.keyboard.press('x');
  await until('the finish', async () => {
    await firefox.keyboard.press('x');
    return /Result/.test(await text(firefox, '#news'));
  });
  for (const page of pages) {
    await waitForText(page, '#replay', /is verified/);
    assert.match(await text(page, '#news'), /^Result: \{"winners":\[[01]\]\}$/);
  }

  await firefox.goto(`${await firefox.$eval('#replay', (link) => link.href)}?tick=10`);
  await firefox.waitForSelector('#stage[data-tick="10"]');
  const [, ...args] = (await text(firefox, '#command')).split(' ');
  for (const [link, name] of [
    ['#download', args[1]],
    ['#download-game', args.at(-1)],
  ]) {
    writeFileSync(
      join(cwd, name),
      Buffer.from(await (await fetch(await firefox.$eval(link, ({ href }) => href))).arrayBuffer()),
    );
  }
  const { status, stdout } = tickseal(args, { cwd });
  assert.match(stdout, /verified \(witnessed/);
  assert.equal(status, 0);
  for (const page of pages) assert.deepEqual(page.errors, []);
});
