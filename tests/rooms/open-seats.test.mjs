// The SDK's side of open seats and watchers, on a real server. crates/rooms has the rules, in virtual time.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { defineGame, Match, rulesFor } from 'tickseal/match';
import { localSignaler, Room, SeatKey } from 'tickseal/rooms';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** The player whose metadata says so wins, after half a second. */
const game = defineGame({
  name: 'fixed-race',
  version: '1',
  defaultOptions: { ticks: 6000 },
  init: ({ options, players }) => ({ left: options.ticks, winner: players.findIndex((it) => it?.metadata === 'fast') }),
  step: (state) => void state.left--,
  result: ({ left, winner }) => left <= 0 && { winners: [winner] },
});
const OPEN = { size: 3, minSize: 2, countdownMs: 0, rules: rulesFor(game, { mode: 'refereed' }) };

describe('open seats', { concurrency: true }, () => {
  test('on a tickseal', { concurrency: true }, async (t) => {
    const { url } = await startServer(t);
    const scenario = (name, run) =>
      t.test(name, (t) =>
        run(async (options, verb = 'join') => {
          const room = await Room[verb]({ server: url, game: name, code: name, key: new SeatKey(), ...options });
          t.after(() => room.leave?.());
          return room;
        }),
      );

    await Promise.all([
      scenario('a result outlasts a reload', async (enter) => {
        const rooms = [await enter({ room: OPEN, name: 'Ada' }), await enter({ seat: 2, metadata: 'fast' })];
        await rooms[0].start({ options: { ticks: 30 } });
        const play = async (room) => {
          const round = await until('the round', () => room.state.round);
          const match = await Match.start(room, round, { game, command: () => [] });
          return match.report().finally(() => match.leave());
        };
        const [{ id, verdict }] = await Promise.all(rooms.map(play));
        const reloaded = await enter({ key: rooms[1].key });
        const [result] = await until('the result', () => reloaded.state.results);
        assert.deepEqual(
          [result.replay, result.verdict, result.result, result.players.map((player) => player?.name)],
          [id, verdict, '{"winners":[2]}', ['Ada', undefined, '']],
        );
        assert.deepEqual(
          [reloaded.state.round.isOver, ...reloaded.state.players.map(({ tally }) => tally)],
          [true, { wins: 0, draws: 0, losses: 1 }, { wins: 1, draws: 0, losses: 0 }],
        );
      }),

      scenario('a watcher joins in progress', async (enter) => {
        const room = { ...OPEN, size: 2, joinInProgress: true, public: true, rules: rulesFor(game) };
        const [host, guest] = [await enter({ room }), await enter()];
        await host.start();
        const { round } = host.state;
        const [{ code, match }] = await enter({ live: true }, 'list');
        const watcher = await enter({ code, watch: true, name: 'Eve' });
        assert.deepEqual([match, watcher.seat, watcher.canTakeSeat], [round.header.body.match, -1, false]);
        await assert.rejects(watcher.takeSeat(), { code: 'room-full' });
        await assert.rejects(watcher.ready(), { code: 'not-in-room' });

        await guest.leave();
        await until('a free seat', () => watcher.canTakeSeat);
        await watcher.takeSeat();
        const { body } = await watcher.admission(round);
        assert.deepEqual([watcher.isWatching, watcher.seat, body.seat, body.id, body.name], [false, 1, 1, 2, 'Eve']);
        assert.equal(await host.admission(round), null);
      }),

      scenario('a page follows its seat', async (enter) => {
        const [host, guest] = [await enter({ room: OPEN }), await enter()];
        await assert.rejects(guest.takeSeat(0), { code: 'room-full', message: 'seat 0 is taken' });
        await guest.takeSeat(2);
        assert.equal(guest.seat, 2);
        await host.setRoom({ size: 2 });
        await until('the guest to move up', () => guest.seat === 1);
      }),

      scenario('a filter parts strangers', async (enter) => {
        const seats = [];
        for (const filter of ['eu', 'us', 'eu']) seats.push((await enter({ room: OPEN, filter }, 'quickMatch')).seat);
        assert.deepEqual(seats, [0, 0, 1]);
      }),
    ]);
  });

  test('another signaler says that they need one', async (t) => {
    const options = { signaler: localSignaler(), game: 'chess', key: new SeatKey() };
    const room = await Room.create({ ...options, room: { size: 2, minSize: 2, allowWatchers: false } });
    t.after(() => room.leave());
    const create = (settings) => () => Room.create({ ...options, room: { size: 2, ...settings } });
    for (const [what, attempt] of Object.entries({
      minSize: create({ minSize: 1 }),
      joinInProgress: create({ joinInProgress: true }),
      countdownMs: create({ countdownMs: 0 }),
      leaveAfterMs: create({ rules: rulesFor(game, { leaveAfterMs: 5000 }) }),
      watch: () => Room.join({ ...options, code: 'X', watch: true }),
      seat: () => Room.join({ ...options, code: 'X', seat: 1 }),
      filter: () => Room.quickMatch({ ...options, room: { size: 2 }, filter: 'eu' }),
      live: () => Room.list({ ...options, live: true }),
      start: () => room.start(),
      takeSeat: () => room.takeSeat(1),
      options: () => room.setRoom({ options: '' }),
    }))
      await assert.rejects(attempt, { code: 'bad-request', message: new RegExp(`${what}. needs a tickseal server`) });
  });
});
