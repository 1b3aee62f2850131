// What SIGTERM lets finish, and what it refuses meanwhile.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { uclient } from '../relay/peers.mjs';
import { metrics } from '../support/operator.mjs';
import { openRoom, startMatch, takeSeat } from '../support/seats.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** A server with a seat taken in a match that does not end by itself. */
async function playing(t, drainTimeout, mode = 'mesh') {
  const server = await startServer(t, { args: ['--drain-timeout', drainTimeout, '--turn-user', 'ada:word'] });
  const room = await startMatch(t, server, mode);
  return { server, room, seat: await takeSeat(t, server, room, 0) };
}

const untilDraining = (server) => until('the drain', async () => (await metrics(server)).tickseal_draining);

describe('stopping', { concurrency: 3, timeout: 180_000 }, () => {
  test('SIGTERM refuses new rooms, matches and allocations, and waits for those who play', async (t) => {
    const { server, room, seat } = await playing(t, '1h');
    const waiting = await openRoom(t, server, 'mesh');
    const exit = server.stop('SIGTERM');
    await untilDraining(server);
    await assert.rejects(openRoom(t, server, 'mesh'), { code: 'server-stopping' });
    await assert.rejects(waiting.start(), { code: 'server-stopping' });
    assert.match((await uclient(['-y', '-u', 'ada', '-w', 'word'], server.turnPort)).stdout, /error 508/);

    const late = await takeSeat(t, server, room, 1);
    await until('a packet between the seats', () => (seat.socket.send(Buffer.from([1, 7])), late.frames.length));
    for (const { socket } of [seat, late]) socket.close();
    assert.equal(await exit, 0);
    assert.doesNotMatch(server.output(), /cut short/);
  });

  test('an idle server does not wait', async (t) => {
    const server = await startServer(t, { args: ['--drain-timeout', '1h'] });
    await openRoom(t, server, 'mesh');
    assert.equal(await server.stop('SIGTERM'), 0);
  });

  test('a match that outlasts the time is cut short, and its log is kept', async (t) => {
    const { server, room, seat } = await playing(t, '1s', 'refereed');
    assert.equal(await server.stop('SIGTERM'), 0);
    assert.match(await seat.closed, /^1001/);
    assert.match(server.output(), /--drain-timeout has passed/);
    const next = await startServer(t, { dataDir: server.dataDir });
    assert.equal((await (await fetch(`${next.url}/v1/matches/${room.id}`)).json()).replays.length, 1);
  });

  for (const signals of [['SIGINT'], ['SIGTERM', 'SIGTERM'], ['SIGTERM', 'SIGINT'], ['SIGQUIT', 'SIGQUIT']]) {
    test(`${signals.join(' and then ')} stops at once`, async (t) => {
      const { server } = await playing(t, '1h');
      const exit = server.stop(signals[0]);
      if (signals[1]) await untilDraining(server).then(() => server.stop(signals[1]));
      assert.equal(await exit, 0);
    });
  }
});
