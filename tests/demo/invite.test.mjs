// The demo's links: the invite and its QR code, on plain HTTP, and the parameters of the first screen.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import jsQR from 'jsqr';
import { launchChromium } from '../support/browser.mjs';
import { openDemo, press, text, waitForText } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';

/** Reads the code from a picture of the screen, as a camera would. */
async function scan(page, selector) {
  const png = await (await page.$(selector)).screenshot();
  const { pixels, width, height } = await page.evaluate(
    async (bytes) => {
      const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
      const { width, height } = picture;
      const context = new OffscreenCanvas(width, height).getContext('2d');
      context.drawImage(picture, 0, 0);
      return { pixels: [...context.getImageData(0, 0, width, height).data], width, height };
    },
    [...png],
  );
  return jsQR(new Uint8ClampedArray(pixels), width, height)?.data;
}

test('the QR code is the invite link, and leads into the room', async (t) => {
  // A name other than localhost makes the pages insecure contexts.
  const [server, browser] = await Promise.all([
    startServer(t),
    launchChromium(t, { args: ['--host-resolver-rules=MAP arena.test 127.0.0.1'] }),
  ]);
  const host = await openDemo(browser, `http://arena.test:${server.httpPort}/`);
  assert.equal(await host.evaluate(() => navigator.clipboard), undefined);
  await host.type('#name', 'Ada');
  await host.click('#modes [value=refereed]');
  await host.select('[name=players]', '3');
  await host.click('#create button');
  await waitForText(host, '#lobby-status', /Waiting for 2 more players/);

  const link = await scan(host, '#qr');
  assert.equal(link, await host.$eval('#invite', (input) => input.value));
  assert.match(link, /^http:\/\/arena\.test:\d+\/\?room=\w{10}&players=3&mode=refereed&seconds=60$/);
  await host.click('#copy');

  const guest = await openDemo(browser, link);
  await waitForText(guest, '#seats', /^Ada.*Player 2you/);
  assert.equal(await text(guest, '#lobby-terms'), 'refereed · 60 seconds');
  await guest.focus('#name');
  await guest.keyboard.press('v', { commands: ['Paste'] });
  assert.equal(await guest.$eval('#name', (input) => input.value), link.slice(0, 32), 'the link was not copied');

  // The room takes no name from a watcher.
  const watcher = await openDemo(browser, await host.$eval('#watch-link', ({ href }) => href));
  await waitForText(watcher, '#seats', /^Ada/);
  await watcher.type('#name', 'Cy');
  await press(watcher, '#take-seat-lobby');
  await waitForText(host, '#seats', /Cy/);
});

test('the first screen keeps the parameters of its link', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const settings = { players: '5', min: '3', mode: 'refereed', seconds: '45', late: '1', relay: '1' };
  for (const [button, added] of [
    ['#create button', {}],
    ['#quick', { quick: '1', public: '1' }],
  ]) {
    const page = await openDemo(browser, `${server.url}/?${new URLSearchParams(settings)}`);
    await press(page, button);
    await waitForText(page, '#lobby-terms', /^refereed · 45 seconds · drop in$/);
    const { room, ...kept } = Object.fromEntries(new URLSearchParams(await page.evaluate(() => location.search)));
    assert.match(room, /^\w{10}$/);
    assert.deepEqual(kept, { ...settings, ...added });
    await Promise.all([page.waitForNavigation(), press(page, '#leave-lobby')]);
    assert.equal(await page.$eval('#relay', (box) => box.checked), true);
    assert.equal(await page.$eval('#home-link', ({ search }) => search), '?relay=1');
  }
});

test('a bot gives its seat to a friend, in the lobby and in mid-match', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const host = await openDemo(browser, `${server.url}/?room=bots&players=3&late=1&public=1&seconds=300`);
  await press(host, '#add-bot');
  await waitForText(host, '#seats', /Bot Bolt.*Free seat$/);
  await host.select('#host-settings [name=players]', '2');
  await waitForText(host, '#seats', /Bot Bolt(?!.*Free seat)/);

  const friend = await openDemo(browser, await host.$eval('#invite', (input) => input.value));
  await waitForText(friend, '#seats', /^Player 1.*Player 2you$/);
  await press(friend, '#leave-lobby');
  await press(host, '#add-bot');
  await press(host, '#start');
  await waitForText(host, '#statistics', /^[1-9]/);

  // The friend has left for the first screen, which lists the match.
  await friend.reload();
  await friend.type('#name', 'Ada');
  await waitForText(friend, '#live-matches', /^2 of 2 playersmeshWatch$/);
  await Promise.all([friend.waitForNavigation(), press(friend, '#live-matches a')]);
  await waitForText(friend, '#statistics', /^[1-9]/);
  assert.match(await text(friend, '#scores'), /Bot Bolt/);
  await Promise.all([friend.waitForNavigation(), press(friend, '#take-seat')]);
  await waitForText(host, '#notice', /^Ada has joined\.$/);
  await waitForText(friend, '#scores', /^Player 1\d+Adayou\d+$/);
  assert.deepEqual([await text(host, '#problem'), host.errors, friend.errors], ['', [], []]);
});
