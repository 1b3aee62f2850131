// Matches of the demo in Chromium that go on whatever happens to a tab or to the server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { assertVerified, audit, openDemo, press, replayId, sealedTicks, waitForText } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const isCommand = (input) => /^([0-9a-f]{2})?$/.test(input);

/** Opens the pages in the order of their seats, and waits until the match is under way. */
async function begin(t, players, query) {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const pages = [];
  for (let seat = 0; seat < players; seat++) {
    pages.push(await openDemo(browser, `${server.url}/?room=X&players=${players}&bot=1&${query}`));
    if (seat < players - 1) await waitForText(pages[seat], '#lobby-status', /Waiting/);
  }
  for (const page of pages) await waitForText(page, '#statistics', /^[1-9]/);
  return { server, pages };
}

test('each of three tabs is frozen for five seconds in turn, and the others play on to one replay', async (t) => {
  const { server, pages } = await begin(t, 3, 'seconds=27');
  for (const [seat, page] of pages.entries()) {
    // The debugger stops a page without warning, so that it cannot hand over.
    const session = await page.createCDPSession();
    await session.send('Debugger.enable');
    const other = pages[(seat + 1) % 3];
    const from = await sealedTicks(other);
    await session.send('Debugger.pause');
    await until('the others to play five seconds', async () => (await sealedTicks(other)) > from + 300);
    await session.detach();
    await until('the tab to catch up and play', async () => (await sealedTicks(page)) > from + 420);
  }
  const id = await replayId(pages);
  const inputs = await assertVerified(server, id, 27 * 60);
  for (const seat of [0, 1, 2])
    assert.ok(
      inputs.some((row) => row[seat] === 'away'),
      `seat ${seat} was never away`,
    );

  const { online, lines } = await audit(server, id);
  assert.ok(
    lines.some(({ term }) => term?.body.number >= 1000),
    'no term was granted',
  );
  // Had the game waited for a frozen tab, no seat would have a command for the 300 ticks that it missed.
  for (const seat of [0, 1, 2]) {
    const playedWithout = inputs.filter((row) => row[seat] === 'away' && row.some(isCommand)).length;
    assert.ok(playedWithout >= 120, `the others played only ${playedWithout} ticks while seat ${seat} was away`);
  }
  assert.equal((await (await fetch(`${server.url}/v1/matches/${online.match}`)).json()).replays.length, 1);
});

for (const [mode, seat] of [
  ['mesh', 0],
  ['refereed', 1],
  ['hosted', 1],
]) {
  test(`the page in seat ${seat} of a ${mode} match reloads, and plays on`, async (t) => {
    const { server, pages } = await begin(t, 2, `seconds=12&mode=${mode}`);
    await pages[seat].reload();
    // The old page's last commands reach less than two seconds past this.
    const reloadedAt = await sealedTicks(pages[1 - seat]);
    const inputs = await assertVerified(server, await replayId(pages), 720, mode);
    const afterwards = inputs.slice(Math.max(reloadedAt + 120, 600)).map((row) => row[seat]);
    assert.ok(
      afterwards.some((input) => isCommand(input) && input !== ''),
      `it never moved after its reload at tick ${reloadedAt}`,
    );
  });
}

test('a direct match outlives the server, and its replay arrives after the restart', async (t) => {
  const { server, pages } = await begin(t, 2, 'seconds=5');
  await server.stop('SIGKILL');
  for (const page of pages) await waitForText(page, '#verdict', /Sending the replay/);
  const restarted = await startServer(t, { dataDir: server.dataDir, httpPort: server.httpPort });
  await assertVerified(restarted, await replayId(pages), 300);
});

test('a sealer who leaves in the middle does not spoil the replay', async (t) => {
  const { server, pages } = await begin(t, 2, 'seconds=8');
  await press(pages[0], '#leave-match');
  const inputs = await assertVerified(server, await replayId([pages[1]]), 480);
  assert.equal(inputs.at(-1)[0], 'left');
});
