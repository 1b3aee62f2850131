// Starting with whoever came, dropping in, watching, and the card after such a match.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { skewed } from '../support/clock.mjs';
import { startCluster } from '../support/cluster.mjs';
import { openDemo, press, waitForText } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';
import { pixels } from '../viewer/page.mjs';
import { playWithOpenSeats } from './open-seats.mjs';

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

  await t.test('the same in refereed, and Space on its card leads to a rematch', async (t) => {
    const { stayer, newcomer, watcher } = await playWithOpenSeats(t, browser, [server], 'refereed');
    assert.equal(await pixels(newcomer, '#stage canvas', '000000'), 0, 'the field behind the card is black');
    await stayer.keyboard.press('Space');
    await waitForText(newcomer, '#rematch-status', /^Bot wants another round\.$/);
    await press(newcomer, '#rematch');
    await waitForText(watcher, '#scores', /^Free seatBot0Bot0Free seat$/);
  });

  await t.test('a verdict that is not `verified` comes with its reason', async () => {
    await waitForText(deserted, '#verdict', /unconfirmed/);
    await waitForText(
      deserted,
      '#verdict-reason',
      /lacks the ending .* Seat 1 (went silent|was never).* Seat 1 is Bot\.$/,
    );
  });

  await t.test('a mesh match with open seats spans two nodes whose clocks differ', async (t) => {
    const { startNode } = await startCluster(t, { nodes: 0 });
    const nodes = await Promise.all([startNode({ env: skewed(25) }), startNode({ env: skewed(-40) })]);
    await playWithOpenSeats(t, browser, nodes, 'mesh');
  });
});
