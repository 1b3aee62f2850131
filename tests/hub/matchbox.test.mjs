// Signaling at /v1/matchbox/{room}.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { enter } from './support/matchbox.mjs';
import { Wire } from './support/wire.mjs';

test('peers of a room meet, signal and part', async (t) => {
  const server = await startServer(t);
  const [ann, bob, stranger] = [await enter(server, 'a'), await enter(server, 'a'), await enter(server, 'b')];
  assert.deepEqual(await ann.next(), { NewPeer: bob.id });
  ann.send('KeepAlive');
  ann.send({ Signal: { receiver: bob.id, data: { Offer: 'sdp' } } });
  assert.deepEqual(await bob.next(), { Signal: { sender: ann.id, data: { Offer: 'sdp' } } });
  stranger.send({ Signal: { receiver: bob.id, data: 'from another room' } });
  await stranger.expectNothing();
  await bob.expectNothing();
  bob.send({ Signal: 7 });
  assert.equal((await bob.wire.closed).code, 1007);
  assert.deepEqual(await ann.next(), { PeerLeft: bob.id });
  assert.equal(await server.stop(), 0);
  assert.equal((await ann.wire.closed).code, 1001);
});

test('next=N makes groups of N, however many come at once', async (t) => {
  const server = await startServer(t);
  const apart = await enter(server, 'a');
  const peers = await Promise.all(Array.from({ length: 30 }, () => enter(server, 'a?next=3')));
  const introductions = [];
  for (const { id, next, send } of peers) {
    send({ Signal: { receiver: id, data: 'end' } });
    let count = 0;
    while ((await next()).NewPeer) count++;
    introductions.push(count);
  }
  assert.deepEqual(
    introductions.sort(),
    [0, 1, 2].flatMap((count) => Array(10).fill(count)),
  );
  await apart.expectNothing();

  const [ann, bob] = [await enter(server, 'b?next=2'), await enter(server, 'b?next=2')];
  bob.wire.socket.close();
  assert.deepEqual([await ann.next(), await ann.next()], [{ NewPeer: bob.id }, { PeerLeft: bob.id }]);
  await enter(server, 'b?next=2');
  await ann.expectNothing();
});

test('every path and query that matchbox_server takes names a room', async (t) => {
  const server = await startServer(t);
  const long = 'x'.repeat(2000);
  const sameRooms = [
    ['', '?other=1'],
    ['?next=2', '?next=9&next=2'],
    ['a', 'a?next=two'],
    ['b?next=', 'b?next=0'],
    ['a?next=1000', 'a?next=1000'],
    ['%00', '%00'],
    [long, long],
    [`${long}y`, `${long}y`],
    ['%C3%A9%2F', 'é%2f'],
  ];
  const peers = [];
  for (const rooms of sameRooms) {
    const [first, second] = [await enter(server, rooms[0]), await enter(server, rooms[1])];
    assert.deepEqual(await first.next(), { NewPeer: second.id }, rooms[0]);
    peers.push(first, second);
  }
  for (const peer of peers) await peer.expectNothing();

  const withoutSlash = await Wire.open(`${server.url}/v1/matchbox`);
  assert.deepEqual(await peers[0].next(), { NewPeer: JSON.parse(await withoutSlash.nextBytes()).IdAssigned });
});
