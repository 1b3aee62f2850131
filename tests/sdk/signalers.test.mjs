// One contract, which rooms keep on every signaler.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { deleteApp, initializeApp } from '@firebase/app';
import * as firebase from '@firebase/database';
import { busSignaler, deepstreamSignaler, firebaseSignaler, localSignaler, Room, SeatKey } from 'tickseal/rooms';
import { startDeepstream } from '../hub/support/deepstream.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { startFirebase } from './support.mjs';

const RULES = { mode: 'mesh', module: 'script:test@1', options: 'ü', tickMicros: 16_667, deadlineMs: 400 };
const next = (room, name) => new Promise((resolve) => room.on(name, (...args) => resolve(args)));
const codeOf = (promise) =>
  promise.then(
    () => 'no error',
    (error) => error.code,
  );
const seatsOf = (room) =>
  room.state.players
    .filter(({ connected }) => connected)
    .map(({ seat }) => seat)
    .join();

let apps = 0;
function database(t, port) {
  const app = initializeApp({ databaseURL: `http://127.0.0.1:${port}?ns=test` }, `app-${++apps}`);
  t.after(() => deleteApp(app));
  return firebase.getDatabase(app);
}

/** Each starts its service, and gives a function that makes one player's options. */
const SIGNALERS = {
  hub: async (t) => startServer(t, { args: ['--no-rate-limits'] }).then(({ url }) => () => ({ server: url })),
  local: async () => () => ({ signaler: localSignaler() }),
  deepstream: async (t) => startDeepstream(t).then(({ hubUrl }) => () => ({ signaler: deepstreamSignaler(hubUrl) })),
  firebase: async (t) =>
    startFirebase(t).then((port) => () => ({ signaler: firebaseSignaler(firebase, database(t, port)) })),
};

/** Each gets `enter(verb, options)`, for a new player in a game of its own. */
const CONTRACT = {
  async 'players get seats, and each other’s messages in order'(enter) {
    const a = await enter('create', { room: { size: 3, metadata: { map: 1 } }, name: 'Ada' });
    const b = await enter('join', { code: ` ${a.state.code.toLowerCase()} `, name: 'Bø' });
    const c = await enter('join', { code: a.state.code });
    await until('all to see all', () => [a, b, c].every((room) => seatsOf(room) === '0,1,2'));
    assert.deepEqual(a.state, c.state);
    assert.deepEqual(
      [b.seat, b.state.host, b.state.metadata, b.state.players.map(({ name }) => name)],
      [1, 0, { map: 1 }, ['Ada', 'Bø', '']],
    );

    const heard = [a, b, c].map(
      (room, seat) => (room.on('message', (data, from) => heard[seat].push([data, from])), []),
    );
    await Promise.all([b.send('one'), b.send({ two: ['ü', null] }, 2), b.send(3)]);
    await until('the messages', () => heard[0].length === 2 && heard[2].length === 3);
    assert.deepEqual(heard, [
      [
        ['one', 1],
        [3, 1],
      ],
      [],
      [
        ['one', 1],
        [{ two: ['ü', null] }, 1],
        [3, 1],
      ],
    ]);
    assert.deepEqual(await Promise.all([b.send(1, 5), b.send('x'.repeat(70_000)), b.send(1n)].map(codeOf)), [
      'no-such-seat',
      'bad-request',
      'bad-request',
    ]);
  },

  async 'a round starts when all are ready, on one clock and with one signed header'(enter) {
    const rooms = await Promise.all(
      [0, 1].map(() => enter('join', { code: 'round', room: { size: 2, rules: RULES } })),
    );
    const rounds = Promise.all(rooms.map((room) => next(room, 'round')));
    await rooms[0].ready();
    // The second of these arrives when the round has begun, and must not count for the next.
    await Promise.all([rooms[1].ready(), rooms[1].ready()]);
    const [[first], [second]] = await rounds;
    assert.ok(rooms[1].state.players.every(({ ready }) => !ready));
    assert.deepEqual(first, second);
    assert.deepEqual([first.number, first.header.body.rules], [1, RULES]);
    for (const room of rooms) assert.equal(first.header.body.seats[room.seat].key, room.key.publicKey);
    for (const room of rooms) assert.ok(Math.abs(room.now() - Date.now()) < 2000);

    await rooms[1].leave();
    assert.equal(await codeOf(enter('join', { code: 'round' })), 'in-progress');
    await until('the room to be back', () => rooms[0].isOnline && rooms[0].state.players.length === 1);
    await rooms[0].ready();
    const newcomer = await enter('join', { code: 'round' });
    await newcomer.ready();
    assert.equal(newcomer.state.round.number, 2);
  },

  async 'what cannot be joined is refused with its reason'(enter) {
    await enter('create', { code: 'full', room: { size: 1 } });
    const attempts = {
      'room-full': enter('join', { code: 'full' }),
      'version-mismatch': enter('join', { code: 'full', version: '2' }),
      'code-taken': enter('create', { code: 'full', room: { size: 2 } }),
      'no-such-room': enter('join', { code: 'none' }),
      'bad-request': enter('create', { room: { size: 0 } }),
    };
    assert.deepEqual(await Promise.all(Object.values(attempts).map(codeOf)), Object.keys(attempts));
    await assert.rejects(attempts['version-mismatch'], { roomVersion: '' });
    assert.equal(await codeOf(enter('create', { room: { size: 2 }, name: 'x'.repeat(33) })), 'bad-request');
  },

  async 'only the host kicks and changes the room, and the kicked stay out'(enter) {
    const host = await enter('create', { room: { size: 2 } });
    const guest = await enter('join', { code: host.state.code });
    assert.deepEqual(await Promise.all([guest.kick(0), guest.setRoom({ public: true })].map(codeOf)), [
      'not-host',
      'not-host',
    ]);
    await Promise.all([guest.setPlayer({ name: 'Cy' }), host.setRoom({ metadata: 7 })]);
    await until('the changes', () => host.state.players[1]?.name === 'Cy' && guest.state.metadata === 7);
    const closed = next(guest, 'closed');
    await host.kick(1);
    assert.equal((await closed)[0].code, 'kicked');
    assert.equal(await codeOf(enter('join', { code: host.state.code, key: guest.key })), 'kicked');
  },

  async 'the room outlives its creator, and a key gets its seat back'(enter) {
    const a = await enter('create', { room: { size: 3, metadata: 'kept' } });
    const { code } = a.state;
    const [b, c] = [await enter('join', { code }), await enter('join', { code })];
    await a.leave();
    const d = await enter('join', { code });
    await until('the room to recover', () => [b, c, d].every((room) => room.isOnline && seatsOf(room) === '0,1,2'));
    assert.deepEqual([d.seat, d.state.host, d.state.metadata], [0, 1, 'kept']);

    const closed = next(d, 'closed');
    assert.equal((await enter('join', { code, key: d.key })).seat, 0);
    assert.equal((await closed)[0].code, 'replaced');
  },

  async 'public rooms are listed, and private ones are not'(enter) {
    const [open] = await Promise.all(
      [{ size: 2, public: true }, { size: 2 }, { size: 1, public: true }].map((room) => enter('create', { room })),
    );
    const listed = await until('the listing', () => enter('list', {}).then((rooms) => rooms.length > 0 && rooms));
    assert.deepEqual(listed, [{ code: open.state.code, version: '', size: 2, players: 1, metadata: null }]);
    assert.deepEqual(await enter('list', { version: '2' }), []);
  },

  async 'four who ask for a quick match at once make two pairs'(enter) {
    const rooms = await Promise.all([0, 1, 2, 3].map(() => enter('quickMatch', { room: { size: 2 } })));
    await until('the pairs', () => rooms.every((room) => seatsOf(room) === '0,1'));
    assert.equal(new Set(rooms.map((room) => room.state.code)).size, 2);
  },
};

describe('rooms', { concurrency: true }, () => {
  for (const [name, start] of Object.entries(SIGNALERS)) {
    test(name, { concurrency: true }, async (t) => {
      const optionsOfPlayer = await start(t);
      const check = ([title, holds], index) =>
        t.test(title, (t) =>
          holds(async (verb, options) => {
            const room = await Room[verb]({
              game: `game ${index}`,
              key: new SeatKey(),
              ...optionsOfPlayer(),
              ...options,
            });
            t.after(() => room.leave?.());
            return room;
          }),
        );
      await Promise.all(Object.entries(CONTRACT).map(check));
    });
  }

  test('a service that is absent or refuses gives a typed error', async (t) => {
    const [hub, port] = await Promise.all([startServer(t), startFirebase(t)]);
    const guarded = await startDeepstream(t, {
      auth: [{ type: 'file', options: { users: { ada: { password: 'right' } } } }],
    });
    const join = (options) => codeOf(Room.create({ game: 'x', room: { size: 2 }, key: new SeatKey(), ...options }));
    assert.equal(await join({ signaler: deepstreamSignaler(`${hub.hubUrl}/nowhere`) }), 'unreachable');
    assert.equal(await join({ signaler: deepstreamSignaler('not a URL') }), 'unreachable');
    assert.equal(
      await join({ signaler: deepstreamSignaler(guarded.hubUrl, { username: 'ada', password: 'wrong' }) }),
      'refused',
    );
    assert.equal(await join({ signaler: firebaseSignaler(firebase, database(t, port), 'forbidden') }), 'refused');
    assert.equal(
      await join({ signaler: localSignaler(), room: { size: 2, rules: { ...RULES, mode: 'refereed' } } }),
      'bad-request',
    );
  });

  test('of two pages that opened one room while cut off from each other, the emptier gives way', async (t) => {
    const subscribers = new Set();
    let isCut = true;
    const on = (side) => ({
      signaler: busSignaler(async (topic, subscriber) => {
        const own = { topic, side, subscriber };
        subscribers.add(own);
        const hears = (other) => other.topic === topic && !(isCut && other.side !== side);
        const publish = (text) =>
          [...subscribers].filter(hears).forEach((other) => setImmediate(() => other.subscriber.receive(text)));
        return { publish, close: () => subscribers.delete(own) };
      }),
    });
    const join = (side) => Room.join({ game: 'x', code: 'X', room: { size: 3 }, key: new SeatKey(), ...on(side) });
    const [alone, ...pair] = await Promise.all([0, 1, 1].map(join));
    t.after(() => Promise.all([alone, ...pair].map((room) => room.leave())));
    isCut = false;
    assert.equal((await next(alone, 'closed'))[0].code, 'replaced');
    await until('the pair to be alone again', () => pair.every((room) => room.isOnline && seatsOf(room) === '0,1'));
  });
});
