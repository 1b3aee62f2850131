// The card game as its README says to run it, with a record of every byte that one player and a watcher are sent.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Room } from 'tickseal/rooms';
import { build } from 'vite';
import { dataUrl } from '../sdk/bundle.mjs';
import { launchChromium, launchFirefox, newPage } from '../support/browser.mjs';
import { press, text, waitForText } from '../support/demo.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { startRecorder } from './recorder.mjs';
import { secretsOf } from './secrets.mjs';

const PHONE = { width: 360, height: 640, isMobile: true, hasTouch: true };
const [ADA, BO] = [0, 1];

/** Every path in the manual's tables of routes, with `id` for each parameter. */
function routesAbout(id) {
  const pages = ['server', 'replays'].map((name) => readFileSync(join(root, `docs/reference/${name}.md`), 'utf8'));
  const cells = pages.flatMap((page) => page.match(/^\| `(GET )?\/[^|]*/gm));
  const paths = [...cells.join().matchAll(/`(?:GET )?(\/[^`]*)`/g)].map(([, path]) => path.replace(/\{\w+\}/, id));
  assert.ok(paths.includes(`/v1/matches/${id}`) && paths.includes(`/v1/replays/${id}/log`));
  return paths;
}

const handOf = (page) => page.$$eval('#hand .card', (cards) => cards.map((card) => card.ariaLabel).sort());
const turnOf = (page) => page.evaluate(() => Number(document.querySelector('#table').dataset.turn));
const canMove = (page) => page.evaluate(() => document.querySelector('#stock')?.disabled === false);
const isOver = (page) => page.$eval('#lobby', ({ hidden }) => !hidden);

/** Gives the seat whose page can move, or null at the end. */
async function nextMover(pages) {
  const { seat } = await until('a turn', async () => {
    for (const [seat, page] of pages.entries()) if (await canMove(page)) return { seat };
    return (await isOver(pages[0])) && { seat: null };
  });
  return seat;
}

/** Plays the first card that fits, or draws. Gives the turn. */
const move = (page) =>
  page.evaluate(() => {
    (document.querySelector('#hand :enabled') ?? document.querySelector('#stock')).click();
    document.querySelector('#suits .hearts')?.click();
    return Number(document.querySelector('#table').dataset.turn);
  });

test('Chromium and Firefox play cards through a reload, and no secret reaches a player or a watcher', async (t) => {
  const outDir = tempDir();
  await build({ root: join(root, 'examples/cards'), logLevel: 'error', build: { outDir } });
  const [server, chromium, firefox] = await Promise.all([
    startServer(t, { args: ['--web-root', outDir] }),
    launchChromium(t),
    launchFirefox(t),
  ]);
  const [toAda, toWatcher] = [await startRecorder(t, server), await startRecorder(t, server)];
  const [ada, bo, watcher] = [await newPage(chromium), await newPage(firefox), await newPage(chromium)];
  const hosts = await Promise.all([ada, watcher].map(noteHosts));

  await ada.setViewport(PHONE);
  await ada.goto(`${toAda.url}/?name=Ada&turn=600`);
  await waitForText(ada, '#seats', /Ada/);
  const { search: invite } = new URL(ada.url());
  await Promise.all([
    bo.goto(`${server.url}/${invite}&name=<b>Bo`),
    watcher.goto(`${toWatcher.url}/${invite}&watch=1`),
  ]);
  await waitForText(watcher, '#seats', /Ada <b>Bo/);
  for (const page of [ada, bo]) await press(page, '#ready');
  for (const page of [ada, bo, watcher]) await waitForText(page, '#players', /5 cards.*5 cards/);
  await waitForText(ada, '#clock', /^9:\d\d$/);
  assert.match(await text(watcher, '#hand'), /watching/);
  assert.ok(
    await ada.evaluate(() => document.body.scrollWidth <= innerWidth && document.body.scrollHeight <= innerHeight),
  );
  const dealt = [await handOf(ada), await handOf(bo)];

  const [, id] = toAda.records.map(({ path }) => path.match(/matches\/(\w+)\/live/)).find(Boolean);
  const { tickseal: bundle } = await import(dataUrl(readFileSync(join(outDir, 'cards.tickseal.js'))));
  async function askEveryRoute() {
    for (const path of routesAbout(id)) await (await fetch(toWatcher.url + path)).arrayBuffer();
    await Room.list({ server: toWatcher.url, game: 'cards', version: bundle.id.split('@')[1], live: true });
  }
  await askEveryRoute();

  const moves = [];
  for (let seat, hasReloaded = false; (seat = await nextMover([ada, bo])) !== null;) {
    const isReloading = seat === ADA && !hasReloaded && moves.length >= 2;
    if (isReloading) toAda.mute();
    const turn = await move([ada, bo][seat]);
    moves.push([seat, turn]);
    if (!isReloading) continue;
    await askEveryRoute();
    assert.ok((await turnOf(bo)) <= turn, 'the move has not left the old page');
    await ada.reload();
    await until('the new page to deliver it', async () => (await turnOf(ada)) > turn);
    hasReloaded = true;
  }

  for (const page of [ada, bo, watcher]) await waitForText(page, '#replay', /verified/);
  const replayId = (await bo.$eval('#replay', ({ href }) => href)).split('/').at(-1);
  const replay = await (await fetch(`${server.url}/v1/replays/${replayId}/log`)).text();
  const report = await (await fetch(`${server.url}/v1/replays/${replayId}`)).json();
  const secrets = await secretsOf(replay, bundle);

  await t.test('each move counted once, and all saw the same end and the same names', async () => {
    assert.deepEqual(
      secrets.actions.map(({ seat, value }) => [seat, JSON.parse(value).turn]),
      moves,
    );
    assert.deepEqual(
      dealt,
      [ADA, BO].map((seat) => secrets.dealt[seat].toSorted()),
    );
    assert.deepEqual([report.verdict, report.secret.shares], ['verified', [ADA, BO]]);
    const winners = JSON.parse(report.result).winners.map((seat) => ['Ada', '<b>Bo'][seat]);
    for (const page of [ada, bo, watcher]) {
      assert.deepEqual([await text(page, '#heading'), page.errors], [`${winners.join(' and ')} won`, []]);
      await waitForText(page, '#seats', /Ada.*<b>Bo/);
    }
  });

  await t.test('the record has all that the two pages were sent', () => {
    assert.deepEqual(hosts, [new Set([new URL(toAda.url).host]), new Set([new URL(toWatcher.url).host])]);
    const sockets = ({ records }) => new Set(records.filter(({ isSocket }) => isSocket).map(({ path }) => path));
    assert.deepEqual(sockets(toAda), new Set(['/deepstream', `/v1/matches/${id}/live`]));
    assert.deepEqual(sockets(toWatcher), new Set(['/deepstream', `/v1/matches/${id}/watch`]));
  });

  await t.test('neither was sent the seed, the server’s share, a hash or a hidden card', () => {
    assert.deepEqual([secrets.leaks(toAda, ADA), secrets.leaks(toWatcher, null)], [[], []]);
  });

  await t.test('the same search finds the player’s own hand, if told that it is a watcher', () => {
    const found = secrets.leaks(toAda, null);
    for (const card of dealt[ADA]) assert.ok(found.includes(card), card);
  });
});

/** Gives the hosts that a Chromium page asks or opens sockets to, as it goes on, and `webrtc` if it uses that. */
async function noteHosts(page) {
  const hosts = new Set();
  const network = await page.createCDPSession();
  const note = (url) => /^(http|ws)/.test(url) && hosts.add(new URL(url).host);
  network.on('Network.requestWillBeSent', ({ request }) => note(request.url));
  network.on('Network.webSocketCreated', ({ url }) => note(url));
  await network.send('Network.enable');
  await page.exposeFunction('noteWebRtc', () => void hosts.add('webrtc'));
  await page.evaluateOnNewDocument(() => {
    globalThis.RTCPeerConnection = class extends RTCPeerConnection {
      constructor(...args) {
        super(...args);
        globalThis.noteWebRtc();
      }
    };
  });
  return hosts;
}
