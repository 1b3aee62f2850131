// The example game's own page, on a module that was added, in every mode.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchChromium, newPage } from '../support/browser.mjs';
import { text, waitForText } from '../support/demo.mjs';
import { addGame, SNAKES } from '../support/games.mjs';
import { root, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const WEB = join(root, 'examples/snakes/web');

test('snakes is played, verified and shown', async (t) => {
  const [server, browser] = await Promise.all([startServer(t, { args: ['--web-root', WEB] }), launchChromium(t)]);
  assert.equal(`${addGame(server.dataDir, SNAKES)}\n`, readFileSync(join(WEB, 'module.txt'), 'utf8'));

  for (const mode of ['mesh', 'refereed', 'hosted']) {
    await t.test(mode, async () => {
      const pages = [await newPage(browser), await newPage(browser)];
      for (const page of pages) await page.goto(`${server.url}/?room=${mode}&mode=${mode}&ticks=30`);
      await until('the ending', async () => {
        await pages[0].keyboard.press('ArrowDown');
        return /You (win|lose)|A draw/.test(await text(pages[0], '#status'));
      });
      for (const page of pages) await waitForText(page, '#status', /The replay is verified/);

      const url = await pages[1].$eval('#replay', (link) => link.href);
      const log = await (await fetch(`${url.replace('/replays/', '/v1/replays/')}/log`)).text();
      assert.match(log, /"inputs":\[[^\]]*"03"/);
      await pages[1].goto(`${url}?tick=30`);
      const { state } = JSON.parse(log.split('\n').findLast((line) => line.startsWith('{"checkpoint"'))).checkpoint
        .body;
      await waitForText(pages[1], '#hash', new RegExp(`Tick 30 .* ${state}`));
      for (const page of pages) {
        assert.deepEqual(page.errors, []);
        await page.browserContext().close();
      }
    });
  }
});
