// From the first screen into a match, and on to the next.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, newPage } from '../support/browser.mjs';
import { assertVerified, openDemo, press, replayId, sealedTicks, text, waitForText } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const names = (page) => page.$$eval('#scores .name', (cells) => cells.map((cell) => cell.textContent));

test('one click puts a lone visitor among bots, and a reload starts them anew', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await openDemo(browser, server.url);
  await page.type('#name', 'Ada');
  await page.click('#quick');
  await waitForText(page, '#statistics', /^[1-9]/);
  const seated = await names(page);
  assert.deepEqual(seated.toSorted(), ['Ada', 'Bot Bolt', 'Bot Gizmo', 'Bot Pixel']);
  await page.click('#mute');

  await page.reload();
  await waitForText(page, '#notice', /^The reload ended the last match/);
  await waitForText(page, '#banner', /^Push the balls into the blue goal$/);
  assert.deepEqual(await names(page), seated);
  assert.equal(await page.$eval('#name', (input) => input.value), 'Ada');
  assert.equal(await page.$eval('#mute', (button) => button.ariaPressed), 'true');
  assert.deepEqual([await text(page, '#problem'), page.errors], ['', []]);
});

test('where the server holds the log, a visitor and a bot play on after a reload', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await openDemo(browser, `${server.url}/?room=X&mode=refereed&seconds=300&bot=1`);
  await press(page, '#add-bot');
  await waitForText(page, '#clock', /^4:/);
  const before = await sealedTicks(page);
  await page.reload();
  // A new match would count down from its full length.
  await waitForText(page, '#clock', /./);
  assert.match(await text(page, '#clock'), /^4:/);
  await until(
    'both to play again',
    async () => (await sealedTicks(page)) > before + 120 && (await page.$('#scores .absent')) === null,
  );
});

test('a rematch against a bot takes one key and no reload, and a friend gets the seat after it', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await openDemo(browser, `${server.url}/?quick=1&players=2&seconds=1&mode=hosted`);
  const first = await replayId([page]);
  assert.match(await text(page, '#headline'), /^(A draw|You win!|Bot Bolt wins)$/);
  assert.deepEqual(await page.evaluate(() => globalThis.peers), [], 'a hosted match made WebRTC links');
  assert.ok(
    !(await page.evaluate(() =>
      performance.getEntriesByType('resource').some(({ name }) => name.includes('/v1/games/')),
    )),
    'a hosted match loaded the game',
  );

  await page.reload();
  assert.equal(await replayId([page]), first);
  assert.equal(await page.$eval('#rematch', (button) => button.disabled), false, 'the reload asked for a rematch');
  await page.keyboard.press('Enter');
  await waitForText(page, '#count', /./);
  const friend = await openDemo(browser, await page.$eval('#invite', (input) => input.value));
  const second = await replayId([page]);
  assert.notEqual(second, first);
  assert.match(await text(page, '#standings'), /Bot Bolt/);
  await waitForText(friend, '#seats', /^Player 1.*Player 2you$/);
  await page.goto(`${server.url}/replays/${second}`);
  await waitForText(page, '#origin', /^witnessed: This server issued the match and sealed it/);
});

test('a match starts although no link can open', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await newPage(browser);
  // Allowed only a relay and given none, a connection finds no candidate.
  await page.evaluateOnNewDocument(() => {
    globalThis.RTCPeerConnection = class extends RTCPeerConnection {
      constructor() {
        super({ iceTransportPolicy: 'relay' });
      }
    };
  });
  await page.goto(`${server.url}/?room=X&seconds=2&bot=1`);
  await press(page, '#add-bot');
  await waitForText(page, '#links', /Bot Boltvia server/);
  await assertVerified(server, await replayId([page]), 120);
});
