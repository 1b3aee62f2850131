// The rooms API through deepstream's own client, as docs/reference/rooms.md describes it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DeepstreamClient } from '@deepstream/client';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const GAME = { protocol: 1, game: 'chess' };

async function visitor(t, server) {
  const client = new DeepstreamClient(server.hubUrl);
  t.after(() => client.close());
  const heard = { state: [], message: [], signal: [], removed: [], error: [] };
  client.on('error', (_, event) => heard.error.push(event));
  await client.login();
  for (const name of ['state', 'message', 'signal', 'removed'])
    client.event.subscribe(`tickseal/rooms/${name}`, (data) => heard[name].push(data));
  return { client, heard, call: (verb, argument = {}) => client.rpc.make(`tickseal/rooms/${verb}`, argument) };
}

test('players find a public room, talk in it, and start a round', async (t) => {
  const server = await startServer(t);
  const [a, b, c, outsider] = await Promise.all([1, 2, 3, 4].map(() => visitor(t, server)));
  await outsider.call('create', { ...GAME, room: { size: 2 } });
  const { room } = await a.call('create', {
    ...GAME,
    room: { size: 3, public: true, metadata: { map: 'dunes' } },
    player: { name: 'Ada' },
  });
  assert.deepEqual(await b.call('list', { game: 'chess' }), [
    { code: room.code, version: '', size: 3, players: 1, metadata: { map: 'dunes' } },
  ]);
  await b.call('join', { ...GAME, code: room.code.toLowerCase() });
  await c.call('join', { ...GAME, code: room.code });
  assert.deepEqual(await b.call('list', { game: 'chess' }), []);

  await a.call('send', { data: 'to all' });
  await a.call('send', { to: 2, data: { to: 'one' } });
  await a.call('signal', { to: 1, data: 'offer' });
  await b.call('setPlayer', { name: 'Bo', metadata: { team: 2 } });
  await a.call('setRoom', { metadata: { map: 'ice' } });
  for (const player of [a, b, c]) await player.call('ready', { ready: true });
  for (const { heard } of [a, b, c]) {
    const state = await until('the round', () => heard.state.find(({ round }) => round));
    assert.deepEqual([state.metadata, state.round.number, state.round.header], [{ map: 'ice' }, 1, null]);
    assert.deepEqual(
      state.players.map(({ name, metadata }) => [name, metadata]),
      [
        ['Ada', null],
        ['Bo', { team: 2 }],
        ['', null],
      ],
    );
  }
  const now = await outsider.call('time');
  assert.ok(now > a.heard.state.at(-1).round.startMs - 3000);
  const all = { from: 0, data: 'to all' };
  assert.deepEqual(
    [a, b, c, outsider].map(({ heard }) => heard.message),
    [[], [all], [all, { from: 0, data: { to: 'one' } }], []],
  );
  assert.deepEqual(
    [a, b, c, outsider].map(({ heard }) => heard.signal),
    [[], [{ from: 0, data: 'offer' }], [], []],
  );
});

test('a secret brings a player back to its seat', async (t) => {
  const server = await startServer(t);
  const [a, b, stranger, again] = await Promise.all([1, 2, 3, 4].map(() => visitor(t, server)));
  const { room } = await a.call('quickMatch', { ...GAME, room: { size: 2 } });
  const player = { name: 'Bo', secret: 'sixteen or more bytes' };
  assert.equal((await b.call('quickMatch', { ...GAME, room: { size: 2 }, player })).room.code, room.code);
  b.client.close();
  await until('the drop', () => a.heard.state.at(-1).players[1]?.connected === false);
  await assert.rejects(stranger.call('join', { ...GAME, code: room.code, player: { name: 'Bo' } }), {
    code: 'room-full',
  });
  assert.equal((await again.call('join', { ...GAME, code: room.code, player })).seat, 1);
});

test("a client can neither emit the rooms' events nor provide their RPCs", async (t) => {
  const server = await startServer(t);
  const [victim, liar] = await Promise.all([1, 2].map(() => visitor(t, server)));
  await victim.call('create', { ...GAME, room: { size: 2 } });
  liar.client.event.emit('tickseal/rooms/message', { from: 1, data: 'forged' });
  liar.client.rpc.provide('tickseal/rooms/time', (_, response) => response.send(0));
  await until('both refusals', () => liar.heard.error.filter((event) => event === 'MESSAGE_DENIED').length >= 2);
  assert.ok((await victim.call('time')) > 0);
  assert.deepEqual(victim.heard.message, []);
});
