// Rooms work whichever node a client or a backend reaches. These cases run the SQL of rooms on
// PostgreSQL. crates/rooms has the rest, with the faults, in virtual time.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SignJWT } from 'jose';
import { Room, SeatKey } from 'tickseal/rooms';
import { startCluster } from '../support/cluster.mjs';
import { skewed } from '../support/clock.mjs';
import { asOperator } from '../support/operator.mjs';
import { arenaRules } from '../support/player.mjs';
import { logIn } from '../support/seats.mjs';
import { until } from '../support/wait.mjs';
import { connected, getJson, visit } from './support.mjs';

const SECRET = 'the secret of a seat';
const LOGIN_SECRET = 'a secret of thirty-two characters';

test('rooms on two nodes', { timeout: 180_000 }, async (t) => {
  const { postgres, startNode } = await startCluster(t, { nodes: 0, args: ['--no-rate-limits'] });
  const [a, b] = await Promise.all([startNode(), startNode({ env: skewed(-40) })]);
  const crowd = (t, size) => Promise.all(Array.from({ length: size }, (_, index) => visit(t, [a, b][index % 2])));

  await t.test('a room that is made on one is listed, joined and talked in on the other', async (t) => {
    const [ada, bob] = await crowd(t, 2);
    const metadata = { map: 'a\u0000b' };
    const { room } = await ada.enter('create', { room: { size: 2, public: true, metadata }, player: { name: 'Ada' } });
    assert.deepEqual(await bob.call('list', { game: 'chess' }), [
      { code: room.code, version: '', size: 2, players: 1, metadata },
    ]);
    for (const filter of [{ game: 'go' }, { game: 'chess', version: '2' }, { game: '\u0000' }])
      assert.deepEqual(await bob.call('list', filter), []);
    await assert.rejects(bob.enter('create', { code: room.code, room: { size: 2 } }), /code-taken/);
    await assert.rejects(bob.enter('join', { code: 'nowhere' }), /no-such-room/);

    // Nothing is awaited in between, so these wait behind the database.
    const numbers = Array.from({ length: 50 }, (_, index) => index);
    await Promise.all([
      bob.enter('join', { code: ` ${room.code.toLowerCase()}` }),
      ...numbers.map((data) =>
        data % 10
          ? bob.call('send', { data })
          : Promise.all([bob.call('setPlayer', { name: `${data}` }), bob.call('send', { data })]),
      ),
    ]);
    await until('the messages', () => ada.messages.length === numbers.length);
    assert.deepEqual(
      ada.messages,
      numbers.map((data) => ({ from: 1, data })),
    );
    assert.deepEqual([ada.state, ada.state.players.map(({ name }) => name)], [bob.state, ['Ada', '40']]);
    assert.deepEqual(await ada.call('list', { game: 'chess' }), []);

    await ada.call('leave');
    await until('the new host', () => bob.state.host === 1);
    assert.equal(ada.removed, undefined);
    bob.close();
    await until('the room to go', () => postgres.sql('SELECT count(*) FROM rooms') === '0');
  });

  await t.test('those who join one code at once fill one room, and quick matches fill theirs', async (t) => {
    for (const [verb, code, admitted] of [
      ['join', 'X', 5],
      ['quickMatch', undefined, 30],
    ]) {
      const outcomes = await Promise.allSettled(
        (await crowd(t, 30)).map((visitor) => visitor.enter(verb, { code, room: { size: 5 } })),
      );
      const places = outcomes.flatMap(({ value }) => (value ? [[value.room.code, value.seat]] : []));
      assert.deepEqual(
        [places.length, new Set(places.map(String)).size, new Set(places.map(([code]) => code)).size],
        [admitted, admitted, admitted / 5],
      );
      assert.ok(outcomes.every(({ reason }) => !reason || reason.message === 'room-full'));
    }
    const pair = await crowd(t, 2);
    for (let round = 0; round < 20; round++) {
      for (const [verb, entry] of [
        ['join', { code: `pair ${round}` }],
        ['quickMatch', { version: `${round}` }],
      ]) {
        const welcomes = await Promise.all(pair.map((visitor) => visitor.enter(verb, { ...entry, room: { size: 2 } })));
        assert.deepEqual([welcomes[0].room.code, welcomes[0].seat + welcomes[1].seat], [welcomes[1].room.code, 1]);
        await Promise.all(pair.map((visitor) => visitor.call('leave')));
      }
    }
  });

  await t.test('a seat is retaken on another node, and a kick holds on all', async (t) => {
    const [host, first, second, third] = await crowd(t, 4);
    const entry = { version: 'kick', room: { size: 3 } };
    const { room } = await host.enter('quickMatch', entry);
    await first.enter('quickMatch', { ...entry, player: { secret: SECRET } });
    assert.equal((await second.enter('quickMatch', { ...entry, player: { secret: SECRET } })).seat, 1);
    assert.equal(await until('the first to be told', () => first.removed), 'replaced');
    await assert.rejects(first.call('send', {}), /not-in-room/);
    second.close();
    await until('the seat to be kept', () => connected(host) === 'true,false');

    await third.enter('join', { ...entry, code: room.code, player: { secret: SECRET } });
    await host.call('kick', { seat: 1 });
    assert.equal(await until('the third to be told', () => third.removed), 'kicked');
    await assert.rejects(first.enter('join', { ...entry, code: room.code, player: { secret: SECRET } }), /kicked/);
    assert.notEqual((await third.enter('quickMatch', entry)).room.code, room.code);
  });

  await t.test('a match on one is listed, watched and joined on the other', async (t) => {
    const rules = { mode: 'mesh', module: 'script:go@1', options: '', tickMicros: 16_667, deadlineMs: 400 };
    const on = ({ url }) => ({ server: url, game: 'go', key: new SeatKey() });
    const room = { size: 2, minSize: 1, joinInProgress: true, public: true, rules };
    const host = await Room.create({ ...on(a), room });
    t.after(() => host.leave());
    assert.deepEqual(await Room.list({ ...on(b), live: true }), []);
    await host.start();
    const [{ code }] = await Room.list({ ...on(b), live: true });
    const watcher = await Room.join({ ...on(b), code, watch: true });
    t.after(() => watcher.leave());
    await host.setPlayer({ name: 'Ada' });
    await until('the change', () => watcher.state.players[0].name === 'Ada');
    await watcher.takeSeat();
    assert.equal((await watcher.admission(watcher.state.round)).body.id, 2);
  });

  await t.test('both tell one time, although their clocks are 40 seconds apart', async (t) => {
    const own = Date.parse((await fetch(`${b.url}/v1/ready`)).headers.get('date'));
    assert.ok(Date.now() - own > 35_000, 'the second node is skewed');
    for (const visitor of await crowd(t, 2)) {
      const [before, time, after] = [Date.now(), await visitor.call('time'), Date.now()];
      assert.ok(time > before - 100 && time < after + 100, `${time - before} ms after it was asked`);
    }
  });

  await t.test('a booked room outlives the node that took the booking, until it expires', async (t) => {
    const args = ['--jwt-secret', LOGIN_SECRET];
    const [taker, ...nodes] = await Promise.all([0, 1, 2].map(() => startNode({ args })));
    const book = async (more) =>
      (
        await asOperator(taker, '/v1/rooms', {
          method: 'POST',
          body: JSON.stringify({
            game: 'chess',
            rules: arenaRules({ mode: 'hosted', ticks: 6000 }),
            users: ['ada', 'bob'],
            ...more,
          }),
        })
      ).json();
    const [booked, brief] = [await book(), await book({ expiresInSeconds: 1 })];
    await taker.stop('SIGKILL');

    async function join(node, sub) {
      const token = await new SignJWT({ sub })
        .setProtectedHeader({ alg: 'HS256' })
        .setExpirationTime('1h')
        .sign(Buffer.from(LOGIN_SECRET));
      const player = await logIn(t, node, { token });
      await player.enter('join', { game: 'chess', code: booked.code });
      return player;
    }
    await assert.rejects(join(nodes[0], 'eve'), { code: 'not-invited' });
    const players = [await join(nodes[0], 'bob'), await join(nodes[1], 'ada')];
    await Promise.all(players.map((player) => player.call('ready', { ready: true })));
    const rounds = await Promise.all(players.map((player) => until('the round', () => player.state.round)));
    assert.deepEqual([rounds[0], rounds[0].header.body.match], [rounds[1], booked.match]);
    for (const node of [a, ...nodes]) assert.equal((await getJson(node, `/v1/matches/${booked.match}`)).live, true);
    await until(
      'the other booking to expire',
      () => postgres.sql(`SELECT count(*) FROM rooms WHERE code = '${brief.code}'`) === '0',
    );
  });
});
