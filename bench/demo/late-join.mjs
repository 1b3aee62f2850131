// How long it takes to join a match of the demo that has run for ten minutes, in each mode, and whether the others
// miss a command meanwhile. See docs/performance.md.
//
//   scripts/isolated node bench/demo/late-join.mjs [SECONDS]   how long the matches run first, by default 600

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium } from '../../tests/support/browser.mjs';
import { audit, openDemo, replayId, waitForText } from '../../tests/support/demo.mjs';
import { startServer } from '../../tests/support/server.mjs';

const MODES = ['mesh', 'refereed', 'hosted'];
const SECONDS_BEFORE = Number(process.argv[2] ?? 600);
/** The matches run side by side, and are joined one after another. */
const SECONDS_FOR_EACH = 20;
const TARGET_SECONDS = 8;
const STARTERS = [0, 1];
const NEWCOMER = 2;

const isCommand = (input) => /^([0-9a-f]{2})*$/.test(input);

async function start(browser, server, mode) {
  const seconds = SECONDS_BEFORE + MODES.length * SECONDS_FOR_EACH;
  const url = `${server.url}/?room=${mode}&players=4&min=2&late=1&mode=${mode}&seconds=${seconds}&bot=1`;
  const pages = await Promise.all(STARTERS.map(() => openDemo(browser, url)));
  await waitForText(pages[0], '#statistics', /^[1-9]/);
  return { mode, url, pages };
}

/** With an empty cache. Gives the time at which the link was opened. */
async function join(browser, { url }) {
  const page = await openDemo(browser, url);
  const openedAt = await page.evaluate(() => performance.timeOrigin);
  await waitForText(page, '#scores .mine', /you/);
  await sleep(3000);
  // It leaves again, so that its drawing does not slow the next newcomer.
  await Promise.all([page.waitForNavigation(), page.click('#leave-match')]);
  await page.browserContext().close();
  return openedAt;
}

/** The replay says when the newcomer's first command counted. */
async function measure(server, { pages, openedAt }) {
  const { online, lines } = await audit(server, await replayId(pages));
  const { startMs, tickMicros, verdict } = online;
  const inputs = lines.flatMap(({ seal }) => (seal ? [seal.inputs] : []));
  const opened = Math.floor(((openedAt - startMs) * 1000) / tickMicros);
  const playing = inputs.findIndex((row) => isCommand(row[NEWCOMER])) + 1;
  assert.ok(playing > opened, 'the newcomer never played');
  const meanwhile = inputs.slice(opened, playing + 60).flatMap((row) => STARTERS.map((seat) => row[seat]));
  const missed = meanwhile.filter((input) => !isCommand(input)).length;
  return { verdict, opened, seconds: ((playing - opened) * tickMicros) / 1e6, missed };
}

// The starters draw few frames, so that the newcomer has a core much as it would on a machine of its own.
const [server, starters, newcomers] = await Promise.all([
  startServer(),
  launchChromium(null),
  launchChromium(null, { desktop: true }),
]);
try {
  const matches = [];
  for (const mode of MODES) matches.push(await start(starters, server, mode));
  await sleep(SECONDS_BEFORE * 1000);
  for (const match of matches) match.openedAt = await join(newcomers, match);
  for (const match of matches) {
    const { verdict, opened, seconds, missed } = await measure(server, match);
    console.log(
      `${match.mode}: opened at tick ${opened}, playing after ${seconds.toFixed(1)} s; the others missed ${missed} commands; ${verdict}`,
    );
    if (seconds > TARGET_SECONDS || missed > 0 || verdict !== 'verified') process.exitCode = 1;
  }
} finally {
  await Promise.all([starters.close(), newcomers.close(), server.stop()]);
}
