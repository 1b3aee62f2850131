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

/** Two snakes that move once have a draw, unless an apple happens to lie before one of them. */
async function drawAfterALostConnection(server, browser) {
  const pages = [await newPage(browser), await newPage(browser)];
  await pages[0].evaluateOnNewDocument(() => {
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (data) {
      send.call(this, data);
      if (globalThis.wasCut || !new TextDecoder().decode(data).includes('rooms/ready')) return;
      globalThis.wasCut = true;
      this.close();
    };
  });
  const url = `${server.url}/?room=draw&ticks=1`;
  await pages[0].goto(url);
  await until('the connection to be cut', () => pages[0].evaluate(() => globalThis.wasCut));
  await pages[1].goto(url);
  for (let isDraw = false; !isDraw;) {
    for (const page of pages) await waitForText(page, '#status', /The replay is verified/);
    const link = await pages[0].$eval('#replay', ({ href }) => href.replace('/replays/', '/v1/replays/'));
    isDraw = JSON.parse((await (await fetch(link)).json()).result).winners.length === 2;
    for (const page of pages) {
      assert.match(await text(page, '#status'), isDraw ? /^A draw/ : /^You (win|lose)/);
      await page.click('#again');
    }
    await waitForText(pages[0], '#status', /Start in/);
  }
  for (const page of pages) await page.browserContext().close();
}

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
  await t.test('a lost connection in the lobby holds nothing up, a draw is no win, and a rematch follows', () =>
    drawAfterALostConnection(server, browser),
  );
});
