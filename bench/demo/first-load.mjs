// What a first visit costs in each mode: bytes on the wire, and the time until play. See docs/performance.md.

import assert from 'node:assert/strict';
import { launchChromium, newPage } from '../../tests/support/browser.mjs';
import { waitForText } from '../../tests/support/demo.mjs';
import { startServer } from '../../tests/support/server.mjs';

const BUDGET = { lobby: 1_000_000, all: 1_500_000 };
/** What only a match needs: Phaser, the netcode and the game. */
const FOR_THE_MATCH = /\/renderer-|\.wasm$|\/v1\/games\//;

/** The bytes of every HTTP response so far, headers included. */
function transferred(page) {
  return page.evaluate(() => performance.getEntries().reduce((sum, { transferSize = 0 }) => sum + transferSize, 0));
}

async function openHome(browser, server, mode, isHeldBack = () => false) {
  const page = await newPage(browser);
  await page.setRequestInterception(true);
  page.on('request', (request) => isHeldBack(request.url()) || request.continue());
  await page.goto(server.url);
  await page.click(`#modes [value=${mode}]`);
  return page;
}

/** The match's files never arrive here, which shows that the lobby works without them. */
async function measureLobby(browser, server, mode) {
  const page = await openHome(browser, server, mode, (url) => FOR_THE_MATCH.test(url));
  await page.click('#create button');
  await waitForText(page, '#lobby-status', /Waiting for 1 more player/);
  const lobby = await transferred(page);
  await page.browserContext().close();
  return lobby;
}

async function measureQuickMatch(browser, server, mode) {
  const page = await openHome(browser, server, mode);
  const clickedAt = performance.now();
  await page.click('#quick');
  await waitForText(page, '#statistics', /^[1-9]/);
  const seconds = (performance.now() - clickedAt) / 1000;
  const all = await transferred(page);
  await page.browserContext().close();
  return { all, seconds };
}

const [server, browser] = await Promise.all([startServer(), launchChromium(null, { desktop: true })]);
try {
  for (const mode of ['mesh', 'refereed', 'hosted']) {
    const lobby = await measureLobby(browser, server, mode);
    const { all, seconds } = await measureQuickMatch(browser, server, mode);
    console.log(
      `${mode}: ${Math.round(lobby / 1000)} kB until the lobby works, ${Math.round(all / 1000)} kB in all, ${seconds.toFixed(1)} s from the click to play`,
    );
    assert.ok(lobby <= BUDGET.lobby && all <= BUDGET.all, `${mode} is over its budget`);
  }
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
