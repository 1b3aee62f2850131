// Pages and servers of different versions of the match protocol, in Node.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import WebSocket from 'ws';
import { toLines } from '../support/by-hand.mjs';
import { metrics } from '../support/operator.mjs';
import { hello, knock, startMatch } from '../support/seats.mjs';
import { startServer } from '../support/server.mjs';
import { assertBothMoved, loadReleasedSdk, RELEASED_ARENA } from './first-release.mjs';
import { endings, playInNode } from './node-player.mjs';

const { send } = WebSocket.prototype;

/** Passes every hello and frame on a match's socket through `change`, with the sender's seat. */
function intercept(t, change) {
  const seats = new WeakMap();
  t.mock.method(WebSocket.prototype, 'send', function (data) {
    if (typeof data === 'string') seats.set(this, JSON.parse(data).seat);
    send.call(this, seats.has(this) ? change(data, seats.get(this)) : data);
  });
}

/** Makes every hello state version 3. */
const asVersion3 = (data) => (typeof data === 'string' ? JSON.stringify({ ...JSON.parse(data), version: 3 }) : data);

test('the released SDK plays the present one in every mode, on a released module', async (t) => {
  const [server, released] = [await startServer(t), await loadReleasedSdk()];
  const helloFields = new Set();
  intercept(t, (data) => {
    if (typeof data === 'string') helloFields.add(Object.keys(JSON.parse(data)).join());
    return data;
  });

  async function play([mode, releasedSeat]) {
    const { matches } = await playInNode(t, [server, server], mode, 180, {
      module: RELEASED_ARENA,
      sdks: { [releasedSeat]: released },
    });
    assert.ok(
      matches[releasedSeat] instanceof released.Match && !(matches[1 - releasedSeat] instanceof released.Match),
    );
    assert.deepEqual(await endings(matches), ['closed, verified', 'closed, verified'], mode);
    const [first, second] = await Promise.all(matches.map((match) => match.report()));
    assert.equal(first.id, second.id);
    const lines = toLines(await (await fetch(`${server.url}/v1/replays/${first.id}/log`)).text());
    assertBothMoved(lines.flatMap(({ seal }) => (seal ? [seal.inputs] : [])));
  }
  // In `mesh` seat 0 seals, so each SDK takes that seat once.
  await Promise.all(
    [
      ['mesh', 0],
      ['mesh', 1],
      ['refereed', 0],
      ['hosted', 0],
    ].map(play),
  );
  assert.deepEqual([...helloFields], ['header,seat,proof'], 'a released server refuses a hello with any other field');
});

test('a hello or a packet of another version closes its socket with a sentence, and is counted', async (t) => {
  const server = await startServer(t);
  const room = await startMatch(t, server, 'refereed', 100_000, { module: RELEASED_ARENA });
  const tagOfVersion2 = Buffer.from(room.id, 'hex')
    .subarray(0, 4)
    .map((byte, index) => (index === 3 ? byte ^ 1 : byte));
  const cases = [
    (challenge) => [JSON.stringify({ ...hello(room, 0, challenge), version: 2 })],
    () => [JSON.stringify({ version: 3, unknown: 'field' })],
    (challenge) => [JSON.stringify({ ...hello(room, 0, challenge), version: 1 }), Buffer.of(255, ...tagOfVersion2)],
  ];
  for (const messages of cases) {
    const { socket, challenge, closed } = await knock(t, server, room.id);
    for (const message of messages(challenge)) socket.send(message);
    assert.match(await closed, /^4002 The server speaks another version of the match protocol.*\.$/);
  }
  assert.equal(
    (await metrics(server))['tickseal_refusals_total{part="live",reason="unsupported_version"}'],
    cases.length,
  );

  const { socket, challenge, closed } = await knock(t, server, room.id);
  socket.send(JSON.stringify({ ...hello(room, 0, challenge), version: 1, seat: 2 }));
  assert.match(await closed, /^4000 .*no such seat/, 'version 1 may be stated');
});

test('a server of another version ends a hosted match with its sentence, and is a warning in a mesh match', async (t) => {
  const server = await startServer(t);
  intercept(t, asVersion3);
  t.mock.method(console, 'warn', () => {});
  const sentence = /^The server speaks another version of the match protocol/;

  const hosted = await playInNode(t, [server, server], 'hosted', 60);
  await Promise.all(
    hosted.matches.map(({ ended }) => assert.rejects(ended, { code: 'version-mismatch', message: sentence })),
  );

  const mesh = await playInNode(t, [server, server], 'mesh', 60);
  // The match that started first may have warned already.
  const warning = await new Promise((resolve) => mesh.matches.forEach((match) => match.on('warning', resolve)));
  assert.equal(warning.kind, 'version');
  assert.match(warning.message, sentence);
});

test('a page warns once of a peer that speaks another version, and plays on', async (t) => {
  const server = await startServer(t);
  // A frame that starts with 0 is forwarded to seat 0. Its fifth byte is the last of the packet's tag.
  intercept(t, (data, seat) =>
    seat === 1 && data[0] === 0 ? data.map((byte, index) => (index === 4 ? byte ^ 3 : byte)) : data,
  );
  t.mock.method(console, 'warn', () => {});
  const { matches } = await playInNode(t, [server, server], 'refereed', 60);
  const warnings = [];
  matches[0].on('warning', ({ kind, message }) => warnings.push([kind, message]));
  assert.deepEqual(await endings(matches), ['closed, verified', 'closed, verified']);
  assert.deepEqual(warnings, [
    ['version', 'Seat 1 speaks version 3 of the match protocol, and this page version 2: reload the page.'],
  ]);
});
