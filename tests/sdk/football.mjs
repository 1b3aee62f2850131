// The checks of the tutorial's game, for any build of it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { play } from 'tickseal/play';
import { SeatKey } from 'tickseal/rooms';
import { launchChromium, launchFirefox, newPage } from '../support/browser.mjs';
import { toLines } from '../support/by-hand.mjs';
import { text, waitForText } from '../support/demo.mjs';
import { root } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { pixels, scrubTo, shows, uploadTo } from '../viewer/page.mjs';
import { withResult } from './forgery.mjs';

const SCENE = "globalThis.game?.scene.getScene('football')";

const inScene = (page, work) => page.evaluate(`(${work})(${SCENE})`);
const untilScene = (page, what, holds, timeoutMs) =>
  until(what, () => page.evaluate(`${SCENE} && (${holds})(${SCENE})`), timeoutMs);
const endingOf = async (page, timeoutMs) => {
  await inScene(
    page,
    (scene) =>
      void scene.match.ended.then(
        (ending) => (globalThis.ending = ending),
        (error) => (globalThis.ending = `${error}`),
      ),
  );
  return until('the end', () => page.evaluate(() => globalThis.ending), timeoutMs);
};

/** Two goals, eight crates, two players, the ball, two scores and the clock, which has run out, and the status. */
function isFullTime({ children, match }) {
  const texts = children.list.flatMap(({ text }) => text ?? []);
  const clock = match.view().find(({ kind }) => kind === 6);
  return children.length === 17 && clock.value === 0 && texts.some((text) => text.startsWith('Full time'));
}

/** Plays with the arrow keys, by what the page draws. */
function chaseBall(scene) {
  const CODES = { left: 37, up: 38, right: 39, down: 40 };
  setInterval(() => {
    const view = scene.match?.view() ?? [];
    const [own, ball] = [
      view.find(({ kind, seat }) => kind === 1 && seat === scene.match.seat),
      view.find(({ kind }) => kind === 2),
    ];
    if (!own || !ball) return;
    // Seat 0 pushes the ball from behind towards the right goal, and seat 1 keeps to the crates.
    const isBehind = own.x < ball.x - 0.5;
    const aim =
      own.seat === 0
        ? { x: ball.x - (isBehind ? 0.3 : 1.5), y: ball.y + 0.1 * (ball.y - 6) }
        : { x: 10 + 4 * Math.sin(scene.match.time / 700), y: 2 };
    const [x, y] = [aim.x - own.x, aim.y - own.y];
    for (const [key, isHeld] of Object.entries({ left: x < -0.3, right: x > 0.3, up: y < -0.3, down: y > 0.3 })) {
      if (isHeld !== scene.keys[key].isDown)
        dispatchEvent(new KeyboardEvent(isHeld ? 'keydown' : 'keyup', { keyCode: CODES[key] }));
    }
  }, 100);
}

async function open(page, url) {
  await page.setViewport({ width: 400, height: 240 });
  await page.goto(url);
  await untilScene(page, 'the room', (scene) => scene.room !== undefined);
  await inScene(page, chaseBall);
  return page;
}

export const launchBoth = (t) => Promise.all([launchChromium(t, { desktop: true }), launchFirefox(t)]);

/** Hides Chromium's tab until the other page has seen it away, and `hiddenSeconds` longer. */
async function hideAWhile([chromium, firefox], hiddenSeconds) {
  await untilScene(firefox, 'the hidden tab to be away', (scene) => scene.match?.presence()[0] === 'away');
  await sleep(1000 * hiddenSeconds);
  await chromium.bringToFront();
}

/**
 * Plays Chromium against Firefox over a bad network, on a server that has the game's bundle, and watches the replay in
 * both. With `hiddenFrom`, Chromium's tab is hidden for a while. Gives the server's replay, and the result.
 */
export async function playAcrossBrowsers(
  t,
  { site, server, seconds, hiddenFrom, hiddenSeconds, mode = 'mesh', browsers },
) {
  browsers ??= await launchBoth(t);
  const url = `${site}/?server=${server.url}&room=${mode}&mode=${mode}&seconds=${seconds}&delay=40&loss=0.05`;
  const chromium = await open(await newPage(browsers[0]), url);
  const hide = async () => (await chromium.browserContext().newPage()).bringToFront();
  // On a slow machine, a short match could be over before a tab that hides in its middle has done so.
  if (hiddenFrom === 0) await hide();
  const firefox = await open(await newPage(browsers[1]), url);
  const pages = [chromium, firefox];
  if (hiddenFrom > 0) {
    const isDue = `(scene) => scene.match?.statistics().confirmed > ${60 * hiddenFrom}`;
    await untilScene(firefox, 'the match to get going', isDue);
    await hide();
  }
  if (hiddenFrom !== undefined) await hideAWhile(pages, hiddenSeconds);

  for (const page of pages) await untilScene(page, 'the match', (scene) => scene.match !== undefined);
  const endings = await Promise.all(pages.map((page) => endingOf(page, 60_000 + 1000 * seconds)));
  assert.equal(endings[0].outcome, 'closed');
  assert.deepEqual(endings[1], endings[0]);
  const { result } = endings[0];
  for (const page of pages) {
    await untilScene(page, 'the pitch at full time', isFullTime);
    await waitForText(page, '#replay:not([hidden])', /^Watch the replay \(verified\)$/);
  }
  const statistics = await Promise.all(pages.map((page) => inScene(page, (scene) => scene.match.statistics())));
  if (mode === 'mesh') assert.ok(statistics.some(({ rollbacks }) => rollbacks > 0));
  const seeds = await Promise.all(pages.map((page) => inScene(page, (scene) => [...scene.room.key.seed])));

  const [link, other] = await Promise.all(pages.map((page) => page.$eval('#replay', ({ href }) => href)));
  assert.equal(other, link);
  const api = link.replace('/replays/', '/v1/replays/');
  const [report, replay] = [await (await fetch(api)).json(), await (await fetch(`${api}/log`)).text()];
  assert.deepEqual([report.verdict, report.mode, report.result], ['verified', mode, result]);
  const lines = toLines(replay);
  for (const seat of [0, 1]) {
    const hasMoved = lines.some(({ seal }) => /^(?!0000)[0-9a-f]{4}$/.test(seal?.inputs[seat]));
    assert.ok(hasMoved, `seat ${seat} never moved`);
  }
  const signed = lines.flatMap(({ checkpoint }) => (checkpoint?.body.result ? [checkpoint.body] : []));
  // A referee waits only two seconds for the slower page's ending.
  const signers = { mesh: /^0 1$/, refereed: /^server (0|1|0 1)$/, hosted: /^server$/ };
  assert.match(signed.map(({ seat }) => seat ?? 'server').join(' '), signers[mode]);
  for (const { state } of signed) assert.equal(state, signed[0].state);
  t.diagnostic(`result ${result}, hash ${signed[0].state}, rollbacks ${statistics.map(({ rollbacks }) => rollbacks)}`);

  await Promise.all(pages.map((page) => watch(page, link, report, signed[0])));
  for (const page of pages) assert.deepEqual(page.errors, []);
  await Promise.all(pages.map((page) => page.browserContext().close()));
  return { replay, result, seeds };
}

/** The viewer draws the match with the server's bundle, and comes to the state that was signed at its end. */
async function watch(page, link, report, ending) {
  await page.goto(`${link}?tick=0`);
  await waitForText(page, '#verdict', /^verified$/);
  // Later a player may be covered, or be away and so drawn faintly.
  await shows(page, 0);
  for (const seatColor of ['38bdf8', 'fb6476']) assert.ok((await pixels(page, '#stage', seatColor)) > 100);
  await scrubTo(page, ending.tick);
  await waitForText(page, '#hash', new RegExp(`^Tick ${ending.tick} .* ${ending.state}$`));
  assert.match(await text(page, '#outcome'), /(wins|A draw), \d to \d$/);
  assert.equal(await text(page, '#fact-bundle'), report.bundle);
}

/** Plays in two tabs of one window, with no tickseal. Gives the replay. */
export async function playLocally(t, site) {
  const first = await newPage(await launchChromium(t));
  const url = `${site}/?seconds=2&debug`;
  const warnings = [];
  first.on('console', (message) => message.text().startsWith('tickseal:') && warnings.push(message.text()));
  const pages = [await open(first, url), await open(await first.browserContext().newPage(), url)];
  for (const page of pages) await untilScene(page, 'the match', (scene) => scene.match !== undefined);
  const endings = await Promise.all(pages.map((page) => endingOf(page)));
  assert.equal(endings[0].outcome, 'closed');
  assert.deepEqual(endings[1], endings[0]);

  await untilScene(pages[1], 'the pitch at full time', isFullTime);
  await inScene(pages[0], (scene) => scene.playAgain());
  await untilScene(pages[1], 'the other to ask for a rematch', (scene) => scene.room.state.players[0].ready);
  const rematch = ({ room: { state } }) => [state.round.number, state.players[1].ready];
  assert.deepEqual(await inScene(pages[1], rematch), [1, false]);
  await inScene(pages[1], (scene) => scene.playAgain());
  await untilScene(
    pages[1],
    'the rematch',
    (scene) =>
      scene.match.header.body.match === scene.room.state.round.header.body.match && scene.room.state.round.number === 2,
  );
  await untilScene(pages[1], 'the old sprites to have gone', (scene) => scene.children.length === 17);

  await inScene(pages[1], (scene) => void scene.scene.stop());
  await untilScene(first, 'the other to have left', (scene) => scene.room.state.players.length === 1);
  assert.deepEqual([warnings, first.errors], [[], []]);
  return endings[0].replay;
}

/** A page is replaced by another tab, and one is dropped. `football` is the game, which a bot in Node plays on. */
export async function loseTheSeat(t, { site, server, browsers: [chromium] }, football) {
  const bot = (options) => {
    const session = play({ server: server.url, game: football, code: 'lost', command: () => ({}), ...options });
    t.after(() => session.leave());
    return session;
  };
  const room = { size: 3, countdownMs: 0 };
  const host = bot({ key: new SeatKey(), room, rules: { mode: 'refereed', leaveAfterMs: 4000 } });
  await until('the room', () => host.room);
  const url = `${site}/?server=${server.url}&room=lost`;
  const [replaced, dropped] = [await open(await newPage(chromium), url), await open(await newPage(chromium), url)];
  for (const page of [replaced, dropped])
    await untilScene(page, 'the match', (scene) => scene.match?.statistics().confirmed > 0);

  bot({ key: new SeatKey(Uint8Array.from(await inScene(replaced, (scene) => [...scene.room.key.seed]))) });
  await inScene(dropped, (scene) => scene.match.impair({ loss: 1 }));
  await until('the seat to have left', () => host.match.presence()[2] === 'left');
  await inScene(dropped, (scene) => scene.match.impair({}));
  for (const [page, reason] of [
    [replaced, 'Another tab has taken your seat'],
    [dropped, 'You were out of reach for too long'],
  ]) {
    await untilScene(page, reason, `({ children }) => children.list.some(({ text }) => text?.startsWith('${reason}'))`);
    await page.browserContext().close();
  }
}

/** Players who collude sign a false result for a `mesh` match, and the server gives the true one. */
export async function checkReplay({ replay, result, seeds }, server) {
  const link = await uploadTo(server, withResult(replay, '{"scores":[99,0],"winners":[0]}', seeds));
  const report = await until('the verdict', async () => {
    const report = await (await fetch(link.replace('/replays/', '/v1/replays/'))).json();
    return report.verdict !== 'pending' && report;
  });
  assert.deepEqual([report.verdict, report.result], ['diverged', result]);
}

/** By name, the files that the tutorial spells out: each code block that follows a line which ends in `NAME`: */
export function tutorialFiles() {
  const text = readFileSync(join(root, 'docs/guides/typescript-game.md'), 'utf8');
  return Object.fromEntries(
    [...text.matchAll(/`([\w./]+)`:\n\n```\w+\n(.*?)^```$/gms)].map(([, name, code]) => [name, code]),
  );
}
