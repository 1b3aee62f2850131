// Four Chromium pages play a `mesh` match of the arena with 24 bodies. Measures the payload on each
// link, and then how long a page takes to catch up the first minute after a reload.

import { launchChromium } from '../../tests/support/browser.mjs';
import { arenaRules, enter, openPlayer, untilStatistics } from '../../tests/support/player.mjs';
import { startServer } from '../../tests/support/server.mjs';

const RELOADS = 5;
const settings = { size: 4, rules: arenaRules({ ticks: 36_000, balls: 16 }), options: { inputDelay: 2 } };

/** Runs in a page. Counts what it sends on each data channel. */
function countPayload() {
  const { send } = RTCDataChannel.prototype;
  globalThis.sent = new Map();
  RTCDataChannel.prototype.send = function (bytes) {
    globalThis.sent.set(this, (globalThis.sent.get(this) ?? 0) + bytes.length);
    send.call(this, bytes);
  };
}

/** Runs in a page, right after `Match.start`. */
async function catchUp() {
  const { match, startedAt } = globalThis;
  const ticks = Math.floor(match.time / 16.667);
  while (match.statistics().confirmed < ticks) await new Promise((resolve) => setTimeout(resolve, 5));
  return { playedMs: ticks * 16.667, tookMs: performance.now() - startedAt };
}

const [server, browser] = await Promise.all([startServer(), launchChromium(null, { desktop: true })]);
try {
  const pages = [];
  for (let seat = 0; seat < settings.size; seat++) {
    pages.push(await openPlayer(browser, server));
    await pages[seat].evaluate(countPayload);
    await enter(pages[seat], settings);
  }
  await untilStatistics(pages[3], ({ confirmed }) => confirmed > 60);
  for (const page of pages)
    await page.evaluate(() => (globalThis.sent.clear(), (globalThis.since = performance.now())));
  await untilStatistics(pages[3], ({ confirmed }) => confirmed > 3600);
  for (const [seat, page] of pages.entries()) {
    const rates = await page.evaluate(() =>
      [...globalThis.sent.values()].map((bytes) => bytes / (performance.now() - globalThis.since)),
    );
    console.log(`seat ${seat} sends ${rates.map((rate) => rate.toFixed(2)).join(', ')} kB/s`);
  }

  for (let reload = 0; reload < RELOADS; reload++) {
    await pages[3].reload();
    await enter(pages[3], settings);
    const { playedMs, tookMs } = await pages[3].evaluate(catchUp);
    console.log(
      `caught up ${(playedMs / 1000).toFixed(1)} s in ${tookMs.toFixed(0)} ms: ${(playedMs / tookMs).toFixed(0)} times faster than play`,
    );
  }
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
