// The shooter, as its README says to run it, and the viewer at the address of its match.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { marked } from 'marked';
import { playMatch } from 'tickseal/testing';
import { followMatch } from 'tickseal/verify';
import { build } from 'vite';
import { importSource } from '../sdk/bundle.mjs';
import { launchChromium, newPage } from '../support/browser.mjs';
import { press, text, waitForText } from '../support/demo.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { pixels, scrubTo, shows } from '../viewer/page.mjs';

const FOLDER = join(root, 'examples/shooter');
const PHONE = { width: 390, height: 750, isMobile: true, hasTouch: true };
const UP = -Math.PI / 2;

test('the guide to lobbies shows the example’s code', () => {
  const squeezed = (code) => code.replace(/\s+/g, ' ');
  const example = squeezed(['game', 'main'].map((name) => readFileSync(join(FOLDER, `src/${name}.ts`))).join(''));
  const blocks = marked.lexer(readFileSync(join(root, 'docs/guides/lobbies.md'), 'utf8')).filter(({ lang }) => lang);
  assert.ok(blocks.length > 0);
  for (const block of blocks) assert.ok(example.includes(squeezed(block.text)), block.text);
});

test('a team scores only against the other, whatever the metadata, and a leaver wins nothing', async () => {
  const { shooter } = await importSource('examples/shooter/src/game.ts');
  const idle = () => ({});
  const { parsedResult, report, desyncs } = await playMatch(shooter, {
    // Seat 0 fires at seat 1, whose metadata names no team. Seat 2 leaves, and seat 3 is taken late.
    bots: [({ tick }) => ({ aim: UP, fire: tick > 240 }), idle, ({ tick, leave }) => (tick > 30 && leave(), {}), null],
    players: [{ metadata: { team: 0 } }, { metadata: { team: 'constructor' } }, { metadata: 7 }],
    joins: [{ seat: 3, tick: 60, bot: idle, player: { metadata: { team: 0 } } }],
    options: { goal: 1 },
  });
  assert.deepEqual(
    [parsedResult, report.verdict, desyncs],
    [{ teams: [1, 0], scores: [1, 0, null, 1], winners: [0, 3] }, 'verified', []],
  );
});

test('a team that leads and goes home loses', async () => {
  const { shooter } = await importSource('examples/shooter/src/game.ts');
  const { parsedResult } = await playMatch(shooter, {
    bots: [({ tick, leave }) => (tick > 90 && leave(), { aim: UP, fire: true }), () => ({})],
    options: { seconds: 3 },
  });
  assert.deepEqual(parsedResult, { teams: [2, 0], scores: [null, 0], winners: [1] });
});

test('two start the shooter, one drops in, one leaves and one watches, and the viewer follows it', async (t) => {
  const outDir = tempDir();
  await build({ root: FOLDER, logLevel: 'error', build: { outDir } });
  const [server, browser] = await Promise.all([startServer(t, { args: ['--web-root', outDir] }), launchChromium(t)]);
  const pages = [];
  async function open(url, viewport = { width: 500, height: 500 }) {
    const page = await newPage(browser);
    pages.push(page);
    await page.setViewport(viewport);
    await page.goto(url);
    return page;
  }
  const ada = await open(`${server.url}/?name=Ada&goal=1`, PHONE);
  await waitForText(ada, '#blue', /Ada/);
  const invite = ada.url();
  const bo = await open(`${invite}&name=Bo`);
  await waitForText(ada, '#red', /Bo/);
  const network = await ada.createCDPSession();
  await network.send('Network.enable');
  const matchId = new Promise((resolve) =>
    network.once('Network.webSocketCreated', ({ url }) => resolve(url.match(/matches\/(\w+)/)[1])),
  );
  await press(ada, '#start');
  await ada.waitForSelector('#lobby[hidden]');

  const match = await matchId;
  let log;
  const followed = followMatch(server.url, match, { onLog: (grown) => (log = grown) });
  const viewer = await open(`${server.url}/replays/${match}`, { width: 1200, height: 800 });
  await waitForText(viewer, '#verdict', /^live$/);

  const watcher = await open(`${invite}&watch=1`);
  await until('the match to be under way', () => log?.ticks > 30);
  // Seat 2 would be blue.
  const cy = await open(`${invite}&name=Cy`);
  await press(cy, '#red');
  await waitForText(cy, '#red', /Cy/);
  await press(cy, '#ready');
  await waitForText(viewer, '#players', /Cyseat 2 · joined at \d+.*\{"team":1\}/);
  await waitForText(watcher, '#news', /watching/i);
  await until('the watcher to draw the red team', async () => (await pixels(watcher, 'canvas', 'fb6476')) > 1000);

  await t.test('the viewer seeks back, and returns to the present', async () => {
    await until('the viewer to draw the newcomer', async () => (await pixels(viewer, '#stage', '4ade80')) > 100);
    await scrubTo(viewer, 5);
    await shows(viewer, 5);
    assert.equal(await pixels(viewer, '#stage', '4ade80'), 0);
    const present = log.ticks;
    await press(viewer, '#live[aria-pressed=false]');
    await viewer.waitForFunction((tick) => document.querySelector('#stage').dataset.tick > tick, {}, present);
    await scrubTo(viewer, 20);
  });

  await t.test('following can be stopped', async () => {
    const stop = new AbortController();
    const following = followMatch(server.url, match, { onLog: () => stop.abort('enough'), signal: stop.signal });
    await assert.rejects(following, (reason) => reason === 'enough');
  });

  const { right, top } = await ada.$eval('#leave', (button) => button.getBoundingClientRect().toJSON());
  assert.ok(right <= PHONE.width && top < PHONE.height / 4, 'Leave is off the screen, or under the thumb that fires');
  await press(cy, '#leave');
  await waitForText(viewer, '#players', /Cyseat 2 · .*left at \d+/);
  // A thumb on the right half aims up, at Bo.
  await ada.touchscreen.touchStart(300, 650);
  await ada.touchscreen.touchMove(300, 600);
  for (const page of [ada, bo, watcher]) await waitForText(page, '#replay', /verified/);
  const links = await Promise.all([ada, bo, watcher].map((page) => page.$eval('#replay', ({ href }) => href)));
  await waitForText(bo, '#blue', /Ada ★$/);
  await ada.reload();
  await waitForText(ada, '#blue', /Ada ★$/);
  assert.deepEqual(
    [await text(ada, '#score'), await ada.$eval('#replay', ({ href }) => href)],
    ['Blue 1 : 0 Red', links[0]],
  );
  await followed;
  assert.deepEqual(log.names.slice(0, 4), ['Ada', 'Bo', 'Cy', '']);

  await waitForText(viewer, '#verdict', /^verified$/);
  await waitForText(viewer, '#outcome', /^Ada wins/);
  assert.deepEqual([...links, await text(viewer, '#flaw')], [...Array(3).fill(viewer.url()), '']);
  await shows(viewer, 20);
  await viewer.goto(`${server.url}/replays/${match}?tick=9`);
  await shows(viewer, 9);
  assert.equal(viewer.url(), `${links[0]}?tick=9`);
  assert.deepEqual(
    pages.flatMap(({ errors }) => errors),
    [],
  );
});
