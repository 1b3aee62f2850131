// Signaling at /v1/matchbox/{room}.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { enter } from './support/matchbox.mjs';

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
  assert.deepEqual(introductions.sort(), [0, 1, 2].flatMap((count) => Array(10).fill(count)));
  await apart.expectNothing();

  const [ann, bob] = [await enter(server, 'b?next=2'), await enter(server, 'b?next=2')];
  bob.wire.socket.close();
  assert.deepEqual([await ann.next(), await ann.next()], [{ NewPeer: bob.id }, { PeerLeft: bob.id }]);
  await enter(server, 'b?next=2');
  await ann.expectNothing();
  for (const next of ['0', 'two', '1000']) await assert.rejects(enter(server, `a?next=${next}`), /400/);
});
