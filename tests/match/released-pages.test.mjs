// The pages of the first release on the present server, in Chromium.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { assertVerified, openDemo, replayId } from '../support/demo.mjs';
import { arenaRules, enter, openPlayer, untilStatistics } from '../support/player.mjs';
import { startServer } from '../support/server.mjs';
import { assertBothMoved, RELEASED_ARENA, RELEASED_PAGES } from './first-release.mjs';

const SECONDS = 3;
const TICKS = SECONDS * 60;

test('the pages of the first release', async (t) => {
  const [server, browser] = await Promise.all([
    startServer(t, { args: ['--web-root', RELEASED_PAGES] }),
    launchChromium(t),
  ]);

  for (const mode of ['mesh', 'refereed', 'hosted']) {
    await t.test(`play a ${mode} match to a verified replay`, async (t) => {
      const url = `${server.url}/?room=${mode}&players=2&mode=${mode}&seconds=${SECONDS}&bot=1`;
      const pages = await Promise.all([openDemo(browser, url), openDemo(browser, url)]);
      t.after(() => Promise.all(pages.map((page) => page.close())));
      assertBothMoved(await assertVerified(server, await replayId(pages), TICKS, mode));
    });
  }

  await t.test('play the present SDK over a WebRTC link', async () => {
    const releasedSdk = ['rooms', 'mesh', 'match'].map((layer) => `export * from '/sdk/${layer}.js';`).join('');
    const pages = [await openPlayer(browser, server, releasedSdk), await openPlayer(browser, server)];
    for (const page of pages)
      await enter(page, { size: 2, rules: { ...arenaRules({ ticks: TICKS }), module: RELEASED_ARENA } });
    await Promise.all(
      pages.map((page) => untilStatistics(page, ({ links }) => ['direct', 'relayed'].includes(links[0].route))),
    );
    const reports = await Promise.all(pages.map((page) => page.evaluate(() => globalThis.match.report())));
    assert.deepEqual(reports[0], reports[1]);
    assertBothMoved(await assertVerified(server, reports[0].id, TICKS));
  });
});
