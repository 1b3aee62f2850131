// Starting with whoever came, dropping in, watching, and the card after such a match.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { openDemo, press, replayId, rows, text, waitForText } from '../support/demo.mjs';
import { playWithOpenSeats } from '../support/open-seats.mjs';
import { startServer } from '../support/server.mjs';

const card = async (page) => [
  await text(page, '#headline'),
  (await rows(page, '#standings')).map(({ name, value }) => [name, value]),
];

/** Gives the page that seals a `mesh` match whose other player has closed the tab. */
async function beDeserted(browser, server) {
  const url = `${server.url}/?room=deserted&seconds=2&bot=1`;
  const sealer = await openDemo(browser, url);
  await waitForText(sealer, '#lobby-status', /Waiting/);
  const deserter = await openDemo(browser, url);
  await waitForText(deserter, '#count', /./);
  await deserter.browserContext().close();
  return sealer;
}

test('open seats', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  // Its sealer waits 20 s for the other's signature, which passes during the next tests.
  const deserted = await beDeserted(browser, server);

  for (const mode of ['mesh', 'hosted'])
    await t.test(`two start a ${mode} match, one joins, one watches and one leaves`, (t) =>
      playWithOpenSeats(t, browser, [server], mode),
    );

  await t.test('the same in refereed, and its card outlasts a reload and leads to a rematch', async (t) => {
    const { stayer, newcomer, watcher, id } = await playWithOpenSeats(t, browser, [server], 'refereed');
    const before = await Promise.all([newcomer, watcher].map(card));
    await Promise.all([newcomer.reload(), watcher.reload()]);
    assert.equal(await replayId([newcomer, watcher]), id);
    assert.deepEqual(await Promise.all([newcomer, watcher].map(card)), before);

    await stayer.keyboard.press('Space');
    await waitForText(newcomer, '#rematch-status', /^Bot wants another round\.$/);
    await press(newcomer, '#rematch');
    await waitForText(watcher, '#scores', /^Free seatBot0Bot0Free seat$/);
  });

  await t.test('a verdict that is not `verified` comes with its reason', async () => {
    await waitForText(deserted, '#verdict', /unconfirmed/);
    await waitForText(deserted, '#verdict-reason', /no signed ending or departure from seat 1\..* Seat 1 is Bot\.$/);
  });

  await t.test('a bot gives its seat to a friend, in the lobby and in mid-match', async () => {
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
});
