// What a game gets from the SDK in a match, in Chromium.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isolatedHost } from '../relay/network.mjs';
import { launchChromium } from '../support/browser.mjs';
import { arenaRules, enter, openPlayer, untilStatistics } from '../support/player.mjs';
import { startServer } from '../support/server.mjs';

async function seat(browser, server, settings) {
  const pages = [];
  for (let count = 0; count < settings.size; count++) {
    pages.push(await openPlayer(browser, server));
    await enter(pages.at(-1), { ...settings, seed: count + 1 });
  }
  return pages;
}

/** Waits for the end, and checks that every page is given one verified replay. */
async function assertVerified(pages) {
  for (const page of pages) await untilStatistics(page, () => true);
  const reports = await Promise.all(pages.map((page) => page.evaluate(() => globalThis.match.report())));
  for (const report of reports) assert.deepEqual(report, { ...reports[0], verdict: 'verified' });
  for (const page of pages) assert.deepEqual(page.errors, []);
}

for (const mode of ['mesh', 'refereed', 'hosted']) {
  test(`a ${mode} match with ticks of 100 ms needs no link, and tells of each event once`, async (t) => {
    const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
    const rules = arenaRules({ mode, tickMicros: 100_000, ticks: 40 });
    const pages = await seat(browser, server, { size: 2, rules, hasMesh: false, options: { drawDelayMs: 200 } });
    await assertVerified(pages);

    const told = await Promise.all(pages.map((page) => page.evaluate(() => globalThis.told)));
    const having = (events, status) => events.filter((event) => event.status === status);
    assert.notDeepEqual(having(told[0], 'confirmed'), []);
    assert.deepEqual(having(told[0], 'confirmed'), having(told[1], 'confirmed'));
    for (const events of told) {
      assert.equal(
        having(events, 'predicted').length,
        having(events, 'confirmed').length + having(events, 'cancelled').length,
      );
    }
  });
}

test('a sealer whose tab hides hands over, is away, and plays on when it shows', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t, { desktop: true })]);
  const pages = await seat(browser, server, { size: 2, rules: arenaRules({ ticks: 420 }) });
  await untilStatistics(pages[1], ({ confirmed }) => confirmed > 0);
  const sealer = await pages[1].evaluate(() => globalThis.match.statistics().sealer);
  const [hidden, other] = [pages[sealer], pages[1 - sealer]];

  const cover = await hidden.browserContext().newPage();
  await cover.bringToFront();
  await other.waitForFunction((seat) => globalThis.match.presence()[seat] === 'away', { polling: 50 }, sealer);
  await untilStatistics(other, ({ term }) => term % 1000 === 1);
  await hidden.bringToFront();
  await other.waitForFunction((seat) => globalThis.match.presence()[seat] === 'present', { polling: 50 }, sealer);
  await assertVerified(pages);
});

test('a second tab with the same key takes the seat over', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const settings = { size: 2, rules: arenaRules({ mode: 'refereed', ticks: 36_000 }) };
  const second = await openPlayer(browser, server);
  const [other, first] = await seat(browser, server, settings);
  await untilStatistics(first, ({ confirmed }) => confirmed > 30);
  await enter(second, { ...settings, seed: 2 });
  assert.equal(await first.evaluate(async () => (await globalThis.match.ended).outcome), 'replaced');
  const now = await other.evaluate(() => globalThis.match.statistics().confirmed);
  await untilStatistics(
    second,
    `({ confirmed }) => confirmed > ${now + 120} && globalThis.match.presence()[1] === 'present'`,
  );
});

test('while a link is broken packets go through the server, and an ICE restart repairs it', async (t) => {
  const machine = isolatedHost(t);
  const server = await startServer(t, { prefix: machine.prefix });
  const browser = await launchChromium(t, { machine });
  const pages = [await openPlayer(browser, server), await openPlayer(browser, server)];
  for (const page of pages) {
    await page.evaluate(() => {
      const { restartIce } = RTCPeerConnection.prototype;
      RTCPeerConnection.prototype.restartIce = function () {
        globalThis.restarted = this;
        restartIce.call(this);
      };
    });
    await enter(page, { size: 2, rules: arenaRules({ ticks: 36_000 }) });
  }
  await untilStatistics(pages[1], ({ confirmed, links }) => confirmed > 0 && links[0].route === 'direct');

  // Only HTTP gets through, so TURN over TCP is no way out either.
  machine.sh(
    `nft 'table inet cut { chain in { type filter hook input priority 0; policy drop; tcp dport ${server.httpPort} accept; tcp sport ${server.httpPort} accept; }; }'`,
  );
  await untilStatistics(pages[1], ({ links }) => links[0].route === 'server');
  const before = await pages[1].evaluate(() => globalThis.match.statistics().confirmed);
  await pages[1].waitForFunction(() => globalThis.restarted, { polling: 50 });
  await untilStatistics(
    pages[1],
    `({ confirmed }) => confirmed > ${before + 120} && globalThis.match.presence()[1] === 'present'`,
  );

  machine.sh('nft delete table inet cut');
  await untilStatistics(pages[1], ({ links }) => ['direct', 'relayed'].includes(links[0].route));
  assert.equal(await pages[1].evaluate(() => globalThis.restarted.connectionState), 'connected');
});

test('when the server dies in a refereed match, its log so far is the replay', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const [page] = await seat(browser, server, { size: 2, rules: arenaRules({ mode: 'refereed', ticks: 36_000 }) });
  await untilStatistics(page, ({ confirmed }) => confirmed > 120);
  await server.stop('SIGKILL');
  await startServer(t, { dataDir: server.dataDir, httpPort: server.httpPort });
  assert.equal(await page.evaluate(async () => (await globalThis.match.ended).outcome), 'sealer-lost');
  assert.equal(await page.evaluate(async () => (await globalThis.match.report()).verdict), 'incomplete');
});
