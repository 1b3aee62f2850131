// One match of the demo with everything that open seats allow, in real browsers.

import assert from 'node:assert/strict';
import { assertVerified, audit, openDemo, press, replayId, rows, text, waitForText } from '../support/demo.mjs';

const SECONDS = 12;

const isKeyPress = (input) => /^[0-9a-f]{2}$/.test(input);

const card = async (page) => [
  await text(page, '#headline'),
  (await rows(page, '#standings')).map(({ name, value }) => [name, value]),
];

/**
 * Two start a room of four, a third joins in mid-match, a fourth watches, and the first, who in `mesh` is the sealer,
 * leaves. The pages are spread over `servers`. Gives the pages that saw the end, two of them reloaded on its card.
 */
export async function playWithOpenSeats(t, browser, servers, mode) {
  const query = `room=open-${mode}&players=4&min=2&late=1&mode=${mode}&seconds=${SECONDS}`;
  async function open(index, role) {
    const page = await openDemo(browser, `${servers[index % servers.length].url}/?${query}&${role}=1`);
    t.after(() => page.browserContext().close());
    return page;
  }
  const leaver = await open(0, 'bot');
  await waitForText(leaver, '#lobby-status', /Waiting for 1 more player/);
  const stayer = await open(1, 'bot');
  await waitForText(stayer, '#statistics', /^[1-9]/);

  const [newcomer, watcher] = await Promise.all([open(2, 'bot'), open(3, 'watch')]);
  await waitForText(stayer, '#notice', /^Bot has joined\.$/);
  await press(leaver, '#leave-match');
  await waitForText(watcher, '#scores', /^Botleft.*Bot.*Bot/);
  const viewerPath = await watcher.$eval(
    '#open-viewer',
    (button) =>
      new Promise((resolve) => {
        globalThis.open = resolve;
        button.click();
      }),
  );

  const pages = [stayer, newcomer, watcher];
  const id = await replayId(pages);
  const inputs = await assertVerified(servers[0], id, SECONDS * 60, mode);
  const { participation, match } = (await audit(servers.at(-1), id)).online;
  assert.equal(viewerPath, `/replays/${match}`);
  assert.deepEqual(
    participation.map(({ seat, joinedAt, leftAt }) => [seat, joinedAt > 0, leftAt !== null]),
    [
      [0, false, true],
      [1, false, false],
      [2, true, false],
    ],
  );
  for (const seat of [0, 1, 2])
    assert.ok(
      inputs.some((row) => isKeyPress(row[seat])),
      `seat ${seat} never moved`,
    );

  const standings = await Promise.all(pages.map((page) => rows(page, '#standings')));
  for (const [index, page] of pages.entries()) {
    const scores = (table) => table.map(({ value }) => value);
    assert.deepEqual(scores(standings[index]), scores(standings[0]));
    assert.deepEqual(
      standings[index].map(({ note }) => note === 'left'),
      [false, false, true],
    );
    const notes = (await rows(page, '#scores')).map(({ note }) => note.replace('you', ''));
    assert.deepEqual(notes, ['left', '', ''], 'those who stayed are shown as absent');
  }

  const reloaded = [newcomer, watcher];
  const cards = await Promise.all(reloaded.map(card));
  await Promise.all(reloaded.map((page) => page.reload()));
  assert.equal(await replayId(reloaded), id);
  assert.deepEqual(await Promise.all(reloaded.map(card)), cards);
  return { stayer, newcomer, watcher };
}
