// The SDK's rooms on a server of the first release, which a stand-in plays.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Room, SeatKey, TicksealError } from 'tickseal/rooms';

test('a page enters without its features where the server refuses that field', async () => {
  const entries = [];
  async function request(verb, argument) {
    if (verb !== 'join') return { time: Date.now(), challenge: '0'.repeat(64) }[verb];
    entries.push(argument);
    if (!argument.features) return { seat: 3, room: { players: [], round: null } };
    const fields = '`protocol`, `game`, `version`, `code`, `room`, `player`';
    throw new TicksealError('bad-request', `unknown field \`features\`, expected one of ${fields} at line 1 column 99`);
  }
  const signaler = { connect: async () => ({ request, on() {}, close() {} }) };
  const room = await Room.join({ signaler, game: 'chess', code: 'X', key: new SeatKey() });
  await room.leave();
  assert.deepEqual([room.seat, entries.map(({ features }) => features)], [3, [['hosted-scripts'], undefined]]);
});
