// The pages of the first release on the present server, in Chromium, and their SDK in Node.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { transformSync } from 'esbuild';
import { Room, SeatKey } from 'tickseal/rooms';
import { dataUrl } from '../sdk/bundle.mjs';
import { launchChromium } from '../support/browser.mjs';
import { bundleGame, CLICKER } from '../support/bundles.mjs';
import { assertVerified, openDemo, replayId, waitForText } from '../support/demo.mjs';
import { addGame } from '../support/games.mjs';
import { arenaRules, enter, openPlayer, untilStatistics } from '../support/player.mjs';
import { startServer } from '../support/server.mjs';
import { assertBothMoved, loadReleasedSdk, RELEASED_ARENA, RELEASED_PAGES } from './first-release.mjs';
import { endings, playInNode } from './node-player.mjs';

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

  await t.test('are told that they are too old for a room with open seats', async (t) => {
    const room = await Room.create({
      server: server.url,
      game: 'arena',
      version: RELEASED_ARENA.slice(0, 12),
      key: new SeatKey(),
      room: { size: 4, minSize: 2, rules: arenaRules({ ticks: TICKS }) },
    });
    t.after(() => room.leave());
    const page = await openDemo(browser, `${server.url}/?room=${room.state.code}`);
    await waitForText(page, '#problem', /^This page is too old for the room, which has open seats/);
    assert.equal(room.state.players.length, 1);
  });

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

test('the released SDK plays a TypeScript game, without and with its bundle on the server', async (t) => {
  const [server, released] = [await startServer(t), await loadReleasedSdk()];
  // As a released page has it, with that SDK's `math`.
  const { code } = transformSync(readFileSync(CLICKER, 'utf8'), { loader: 'ts' });
  const releasedMatch = pathToFileURL(join(RELEASED_PAGES, 'sdk/match.js'));
  const { clicker } = await import(dataUrl(code.replace('tickseal/match', releasedMatch)));

  async function play(mode, verdict, bundle) {
    const { matches } = await playInNode(t, [server, server], mode, 90, { game: clicker, sdks: [released, released] });
    assert.ok(matches.every((match) => match instanceof released.Match));
    assert.deepEqual(await endings(matches), Array(2).fill(`closed, ${verdict}`), mode);
    const [{ result }, { id }] = [await matches[0].ended, await matches[0].report()];
    assert.ok(JSON.parse(result).scores.every((score) => score > 0));
    const report = await (await fetch(`${server.url}/v1/replays/${id}`)).json();
    assert.deepEqual([report.result, report.settles, report.bundle], [result, true, bundle]);
  }
  await Promise.all(['mesh', 'refereed'].map((mode) => play(mode, 'agreed')));
  const bundle = addGame(server.dataDir, bundleGame(t, CLICKER));
  await Promise.all(['mesh', 'refereed'].map((mode) => play(mode, 'verified', bundle)));
});
