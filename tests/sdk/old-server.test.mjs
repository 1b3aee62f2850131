// The SDK's rooms on a server of the first release, which a provider on deepstream's own server plays.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Room, SeatKey } from 'tickseal/rooms';
import { newClient } from '../hub/support/clients.mjs';
import { startDeepstream } from '../hub/support/deepstream.mjs';
import { until } from '../support/wait.mjs';

const ENTRY = { protocol: 1, game: 1, version: 1, code: 1, player: 1 };
/** The fields that each of its RPCs takes. */
const FIELDS = {
  time: {},
  challenge: {},
  list: { game: 1, version: 1 },
  join: { ...ENTRY, room: { size: 1, public: 1, metadata: 1, rules: 1 } },
  ready: { ready: 1 },
  setRoom: { public: 1, metadata: 1 },
  leave: {},
};
const ROUND = { number: 1, startMs: 1, header: null };

function firstUnknown(argument, fields) {
  for (const [name, value] of Object.entries(argument ?? {})) {
    const unknown = fields[name] ? fields[name] !== 1 && firstUnknown(value, fields[name]) : name;
    if (unknown) return unknown;
  }
}

test('a page plays fixed rooms on the first release, and is told what that server is too old for', async (t) => {
  const server = await startDeepstream(t);
  const provider = newClient(t, server);
  await provider.login();
  const accepted = [];
  for (const [verb, fields] of Object.entries(FIELDS)) {
    provider.rpc.provide(`tickseal/rooms/${verb}`, (argument, response) => {
      const unknown = firstUnknown(argument, fields);
      if (unknown) return response.error({ code: 'bad-request', message: `unknown field \`${unknown}\`, expected …` });
      if (verb !== 'time' && verb !== 'challenge') accepted.push(verb);
      const welcome = { seat: 3, room: { code: 'X', players: [], round: ROUND } };
      response.send({ time: Date.now(), challenge: '0'.repeat(64), join: welcome, list: [] }[verb] ?? 0);
    });
  }
  await until('the last RPC to be provided', () =>
    provider.rpc.make('tickseal/rooms/leave', {}).then(
      () => true,
      () => false,
    ),
  );
  accepted.length = 0;

  const options = { server: server.url, game: 'chess', code: 'X', key: new SeatKey() };
  const room = await Room.join({ ...options, watch: false, room: { size: 4, minSize: 4, joinInProgress: false } });
  t.after(() => room.leave());
  room.finish(ROUND);
  await room.ready();
  await room.setRoom({ public: true });
  await Room.list(options);
  assert.deepEqual([room.seat, accepted], [3, ['join', 'ready', 'setRoom', 'list']]);

  for (const [what, attempt] of Object.entries({
    minSize: () => Room.join({ ...options, room: { size: 4, minSize: 2 } }),
    watch: () => Room.join({ ...options, watch: true }),
    live: () => Room.list({ ...options, live: true }),
    start: () => room.start(),
    takeSeat: () => room.takeSeat(1),
    size: () => room.setRoom({ size: 2 }),
  }))
    await assert.rejects(attempt, { code: 'version-mismatch', message: new RegExp(`server is too old for .*${what}`) });
});
