// Games ship their own copy of the SDK, so the pages of the first release meet later servers and later pages.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { assertVerified, openDemo, replayId } from '../support/demo.mjs';
import { metrics } from '../support/operator.mjs';
import { arenaRules, enter, openPlayer, untilStatistics } from '../support/player.mjs';
import { hello, knock, startMatch } from '../support/seats.mjs';
import { root, startServer } from '../support/server.mjs';

/** What the arena and the SDK's three lower layers load from `web-demo/dist` of that commit. */
const RELEASED_PAGES = join(root, 'tests/fixtures/744e6d6/dist');
const RELEASED_SDK = ['rooms', 'mesh', 'match'].map((layer) => `export * from '/sdk/${layer}.js';`).join('');
const RELEASED_ARENA = '8eeeb200127c8bde688354a56b95c1567c84e996c4386ba723a0c6bf5c69ea04';
const SECONDS = 3;
const TICKS = SECONDS * 60;

function assertBothMoved(inputs) {
  for (const seat of [0, 1]) assert.ok(inputs.some((row) => /^[0-9a-f]{2}$/.test(row[seat])), `seat ${seat} never moved`);
}

/** Makes a page's hello state `version`. `globalThis.hello` is what the SDK itself wrote. */
function interceptHello(version) {
  const { send } = WebSocket.prototype;
  WebSocket.prototype.send = function (data) {
    if (typeof data !== 'string') return send.call(this, data);
    globalThis.hello = JSON.parse(data);
    send.call(this, JSON.stringify({ version, ...globalThis.hello }));
  };
}

/** Marks a page's packets on its links as those of version 2. */
function markPacketsAsVersion2() {
  const { send } = RTCDataChannel.prototype;
  RTCDataChannel.prototype.send = function (data) {
    send.call(this, this.label === 'match' ? data.map((byte, index) => (index === 3 ? byte ^ 1 : byte)) : data);
  };
}

test('versions of the match protocol', async (t) => {
  const [server, browser] = await Promise.all([startServer(t, { args: ['--web-root', RELEASED_PAGES] }), launchChromium(t)]);
  const closeAfter = (t, pages) => t.after(() => Promise.all(pages.map((page) => page.close())));
  let rooms = 0;

  /** Seats the pages in their order, and waits until the match has been set up on each. */
  async function play(t, pages, mode) {
    closeAfter(t, pages);
    const settings = { size: 2, code: `SDK${++rooms}`, rules: { ...arenaRules({ mode, ticks: TICKS }), module: RELEASED_ARENA } };
    for (const page of pages) await enter(page, settings);
    for (const page of pages) await untilStatistics(page, () => true);
  }

  for (const mode of ['mesh', 'refereed', 'hosted']) {
    await t.test(`the released pages play a ${mode} match on this server`, async (t) => {
      const url = `${server.url}/?room=${mode}&players=2&mode=${mode}&seconds=${SECONDS}&bot=1`;
      const pages = await Promise.all([openDemo(browser, url), openDemo(browser, url)]);
      closeAfter(t, pages);
      assertBothMoved(await assertVerified(server, await replayId(pages), TICKS, mode));
    });
  }

  // In `mesh`, seat 0 seals.
  for (const [mode, releasedSeat] of [['mesh', 0], ['mesh', 1], ['refereed', 0], ['hosted', 0]]) {
    await t.test(`the released SDK in seat ${releasedSeat} plays a ${mode} match against this one`, async (t) => {
      const [released, current] = [await openPlayer(browser, server, RELEASED_SDK), await openPlayer(browser, server)];
      const pages = releasedSeat === 0 ? [released, current] : [current, released];
      for (const page of pages) await page.evaluate(interceptHello);
      await play(t, pages, mode);
      const reports = await Promise.all(pages.map((page) => page.evaluate(() => globalThis.match.report())));
      assert.deepEqual(reports[0], reports[1]);
      assertBothMoved(await assertVerified(server, reports[0].id, TICKS, mode));
      assert.deepEqual([released.errors, current.errors], [[], []]);

      // A released server refuses a hello with any other field.
      const fieldsOfHello = (page) => page.evaluate(() => Object.keys(globalThis.hello));
      assert.deepEqual(await fieldsOfHello(current), await fieldsOfHello(released));
    });
  }

  await t.test('a hello or a packet of another version closes its socket with a sentence, and is counted', async (t) => {
    const room = await startMatch(t, server, 'refereed');
    const tagOfVersion2 = Buffer.from(room.id, 'hex').subarray(0, 4).map((byte, index) => (index === 3 ? byte ^ 1 : byte));
    const cases = [
      (challenge) => [JSON.stringify({ ...hello(room, 0, challenge), version: 2 })],
      () => [JSON.stringify({ version: 2, unknown: 'field' })],
      (challenge) => [JSON.stringify({ ...hello(room, 0, challenge), version: 1 }), Buffer.of(255, ...tagOfVersion2)],
    ];
    for (const messages of cases) {
      const { socket, challenge, closed } = await knock(t, server, room.id);
      for (const message of messages(challenge)) socket.send(message);
      assert.match(await closed, /^4002 The server speaks another version of the match protocol.*\.$/);
    }
    assert.equal((await metrics(server))['tickseal_refusals_total{part="live",reason="unsupported_version"}'], cases.length);

    const { socket, challenge, closed } = await knock(t, server, room.id);
    socket.send(JSON.stringify({ ...hello(room, 0, challenge), version: 1, seat: 2 }));
    assert.match(await closed, /^4000 .*no such seat/, 'version 1 may be stated');
  });

  await t.test('a page whose version the server does not speak is told so', async (t) => {
    const pages = [await openPlayer(browser, server), await openPlayer(browser, server)];
    await pages[0].evaluate(interceptHello, 2);
    await play(t, pages, 'hosted');
    const error = await pages[0].evaluate(() => globalThis.match.ended.catch(({ code, message }) => ({ code, message })));
    assert.equal(error.code, 'version-mismatch');
    assert.match(error.message, /another version of the match protocol/);
  });

  await t.test('a page warns once of a peer that speaks another version, and plays on', async (t) => {
    const pages = [await openPlayer(browser, server), await openPlayer(browser, server)];
    await pages[1].evaluate(markPacketsAsVersion2);
    await play(t, pages, 'refereed');
    assert.equal(await pages[0].evaluate(async () => (await globalThis.match.ended).outcome), 'closed');
    const warnings = await pages[0].evaluate(() => globalThis.told.filter(({ name }) => name === 'warning'));
    assert.deepEqual(warnings.map(({ kind }) => kind), ['version']);
    assert.match(warnings[0].message, /^Seat 1 speaks version 2 of the match protocol, and this page version 1/);
  });
});
