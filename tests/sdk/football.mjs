// The checks of the tutorial's game, for any build of it.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium, launchFirefox, newPage } from '../support/browser.mjs';
import { root, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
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

/** Plays Chromium against Firefox over a bad network, and hides Chromium's tab for a while. Gives the server's replay, and the result. */
export async function playAcrossBrowsers(t, { site, server, seconds, hiddenFrom, hiddenSeconds }) {
  const browsers = await Promise.all([launchChromium(t, { desktop: true }), launchFirefox(t)]);
  const url = `${site}/?server=${server.url}&seconds=${seconds}&delay=40&loss=0.05`;
  const chromium = await open(await newPage(browsers[0]), url);
  const hide = async () => (await chromium.browserContext().newPage()).bringToFront();
  // On a slow machine, a short match could be over before a tab that hides in its middle has done so.
  if (hiddenFrom === 0) await hide();
  const firefox = await open(await newPage(browsers[1]), url);
  const pages = [chromium, firefox];
  await untilScene(
    firefox,
    'the match to get going',
    `(scene) => scene.match?.statistics().confirmed > ${60 * hiddenFrom}`,
  );
  if (hiddenFrom > 0) await hide();
  await untilScene(firefox, 'the hidden tab to be away', (scene) => scene.match.presence()[0] === 'away');
  await sleep(1000 * hiddenSeconds);
  await chromium.bringToFront();

  const endings = await Promise.all(pages.map((page) => endingOf(page, 60_000 + 1000 * seconds)));
  assert.equal(endings[0].outcome, 'closed');
  assert.deepEqual(endings[1], endings[0]);
  const signed = endings[0].replay
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).checkpoint?.body)
    .filter((checkpoint) => checkpoint?.result);
  assert.deepEqual(
    signed.map(({ seat, state }) => [seat, state]),
    [
      [0, signed[0].state],
      [1, signed[0].state],
    ],
  );

  const statistics = await Promise.all(pages.map((page) => inScene(page, (scene) => scene.match.statistics())));
  assert.ok(statistics.some(({ rollbacks }) => rollbacks > 0));
  t.diagnostic(
    `result ${endings[0].result}, hash ${signed[0].state}, rollbacks ${statistics.map(({ rollbacks }) => rollbacks)}`,
  );
  const { id, verdict } = await inScene(firefox, (scene) => scene.match.report());
  assert.equal(verdict, 'agreed');
  for (const page of pages) assert.deepEqual(page.errors, []);
  const keys = await Promise.all(pages.map((page) => inScene(page, (scene) => [...scene.room.key.seed])));
  return {
    replay: await (await fetch(`${server.url}/v1/replays/${id}/log`)).text(),
    result: endings[0].result,
    seeds: keys,
  };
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

  // Two goals, eight crates, two players, the ball, two scores and the clock, and then the status.
  await untilScene(
    pages[1],
    'the sprites',
    (scene) => scene.children.length === 17 && scene.children.list.some(({ text }) => text?.startsWith('Full time')),
  );
  for (const page of pages) await inScene(page, (scene) => scene.playAgain());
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

/** `command`, the tutorial's verifier, confirms the result. It refuses a false one, which the server cannot. */
export async function checkReplay({ replay, result, seeds }, server, [program, ...args], cwd) {
  const [{ key }] = (await (await fetch(`${server.url}/v1/keys`)).json()).keys;
  const path = join(tempDir(), 'match.jsonl');
  const verify = (text) => {
    writeFileSync(path, text);
    const { status, stdout, stderr } = spawnSync(program, [...args, path, key], { cwd, encoding: 'utf8' });
    return [status, stdout.split('\n')[0] || stderr];
  };
  assert.deepEqual(verify(replay), [0, `verified: ${result}`]);

  const forged = withResult(replay, '{"score":[99,0]}', seeds);
  assert.deepEqual(verify(forged), [1, `diverged: ${result}`]);
  assert.equal(JSON.parse(tickseal(['verify', '--json', path]).stdout).verdict, 'agreed');
}

/** By name, the files that the tutorial spells out: each code block that follows a line which ends in `NAME`: */
export function tutorialFiles() {
  const text = readFileSync(join(root, 'docs/guides/typescript-game.md'), 'utf8');
  return Object.fromEntries(
    [...text.matchAll(/`([\w./]+)`:\n\n```\w+\n(.*?)^```$/gms)].map(([, name, code]) => [name, code]),
  );
}
