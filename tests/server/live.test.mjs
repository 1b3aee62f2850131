// The `/v1/matches` routes and the socket, as docs/internals/live-matches.md describes them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { hello, knock, openRoom, startMatch, takeSeat } from '../support/seats.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** Once this has passed, the server has taken the hello and all that followed it. */
async function roundTrip({ socket }) {
  socket.ping();
  await once(socket, 'pong');
}

async function get(server, path) {
  const response = await fetch(`${server.url}/v1/${path}`);
  return { status: response.status, ...(await response.json()) };
}

function settled(server, id) {
  const isSettled = ({ live, replays }) => !live && replays.every(({ verdict }) => verdict !== 'pending');
  return until('the verdict', async () => [await get(server, `matches/${id}`)].find(isSettled));
}

/** Waits until the database's journal has a seal from tick 200 on. Those of the seconds before are committed by then. */
function untilSealsAreStored(server) {
  return until('seals on the disk', () =>
    /"tick":([2-9]\d\d|\d{4,})\}/.test(readFileSync(join(server.dataDir, 'tickseal.db-wal'), 'latin1')),
  );
}

describe('live matches', { concurrency: 4, timeout: 180_000 }, () => {
  test('a bad hello is refused in a sentence, and unseats nobody', async (t) => {
    const [server, other] = await Promise.all([startServer(t), startServer(t)]);
    const [room, next, foreign] = await Promise.all([
      startMatch(t, server, 'refereed'),
      startMatch(t, server, 'mesh'),
      startMatch(t, other, 'mesh'),
    ]);
    const seated = await takeSeat(t, server, room, 0);
    assert.match(seated.challenge, /^[0-9a-f]{64}$/);
    const altered = { ...room.header, body: { ...room.header.body, startMs: 1 } };
    const changed = (change) => (challenge) => JSON.stringify({ ...hello(room, 0, challenge), ...change(challenge) });
    const cases = [
      [() => 'hello', /must be JSON/],
      [() => '{}', /must be JSON/],
      [() => ' '.repeat(1 << 20), /must be JSON/],
      [(challenge) => Buffer.from(JSON.stringify(hello(room, 0, challenge))), /must be JSON text/],
      [changed(() => ({ seat: -1 })), /must be JSON/],
      [changed(() => ({ seat: 2 })), /no such seat/],
      [changed((challenge) => ({ proof: room.players[1].prove(challenge) })), /proof is not/],
      [changed(() => ({ proof: room.players[0].prove(seated.challenge) })), /proof is not/],
      [changed(() => ({ header: altered })), /did not sign/],
      [(challenge) => JSON.stringify(hello(next, 0, challenge)), /another match/],
      [(challenge) => JSON.stringify(hello(foreign, 0, challenge)), /did not sign/, foreign.id],
    ];
    for (const [message, reason, id = room.id] of cases) {
      const { socket, challenge, closed, frames } = await knock(t, server, id);
      socket.send(message(challenge));
      assert.match(await closed, new RegExp(`^4000 .*${reason.source}.*\\.$`));
      assert.deepEqual(frames, []);
    }
    await roundTrip(seated);

    assert.equal((await get(server, `matches/${room.id}/live`)).status, 400);
    for (const path of ['nonsense', 'nonsense/live', foreign.id, next.id])
      assert.equal((await get(server, `matches/${path}`)).status, 404);
  });

  test('a new connection replaces the old, and a bad frame closes only its own', async (t) => {
    const server = await startServer(t);
    const room = await startMatch(t, server, 'hosted');
    const [first, bystander] = [await takeSeat(t, server, room, 0), await takeSeat(t, server, room, 1)];
    await roundTrip(first);
    const second = await takeSeat(t, server, room, 0);
    assert.match(await first.closed, /^4001 Another connection/);
    second.socket.send(Buffer.from('garbage'));
    await roundTrip(second);
    for (const [frame, goodbye] of [
      [Buffer.alloc(60_000), /^1009 /],
      [Buffer.alloc(1 << 20), /^1009 /],
      ['text', /^1003 /],
    ]) {
      const { socket, closed } = await takeSeat(t, server, room, 0);
      socket.send(frame);
      assert.match(await closed, goodbye);
    }
    await roundTrip(bystander);
    assert.equal((await get(server, `matches/${room.id}`)).live, true);
  });

  test('a round past the limit waits for a match to end, whose result is then served', async (t) => {
    const server = await startServer(t, { args: ['--max-live-matches', '1'] });
    const [short, waiting] = [await openRoom(t, server, 'hosted', 180), await openRoom(t, server, 'refereed')];
    await short.start();
    await assert.rejects(waiting.start(), { code: 'too-many-matches', message: /all the live matches/ });
    assert.deepEqual([waiting.state.round, waiting.state.players[1].ready], [null, false]);
    assert.deepEqual(await get(server, `matches/${short.id}`), {
      status: 200,
      match: short.id,
      state: 'live',
      live: true,
      result: null,
      replays: [],
    });
    assert.equal((await startMatch(t, server, 'mesh')).header.body.sealer, 0);

    const {
      result,
      replays: [report],
    } = await settled(server, short.id);
    assert.deepEqual([report.verdict, report.attestation, report.ticks], ['verified', 'witnessed', 180]);
    assert.ok(result);
    assert.equal(result, report.result);
    assert.deepEqual({ status: 200, ...report }, await get(server, `replays/${report.id}`));
    assert.equal((await waiting.start()).header.body.sealer, null);

    const log = await (await fetch(`${server.url}/v1/replays/${report.id}/log`)).text();
    const lines = log.trimEnd().split('\n');
    const upload = async (body) =>
      (await (await fetch(`${server.url}/v1/replays`, { method: 'POST', body })).json()).id;
    const [brief, padded] = [
      await upload(lines.slice(0, 9).join('\n')),
      await upload([lines[0], ...lines.slice(1, 9), ...lines.slice(1)].join('\n')),
    ];
    await upload(log.replace(/"startMs":\d+/, '"startMs":1'));
    assert.equal(await upload(log), report.id);
    const after = await settled(server, short.id);
    assert.deepEqual([after.result, after.replays.map(({ id }) => id)], [result, [report.id, brief, padded]]);
  });

  test('an address has its share of matches and connections, unless limits are lifted', async (t) => {
    const args = ['--max-live-matches', '4', '--max-live-connections-per-address', '1'];
    const [strict, lifted] = await Promise.all([
      startServer(t, { args }),
      startServer(t, { args: [...args, '--no-rate-limits'] }),
    ]);
    const room = await startMatch(t, strict, 'refereed');
    await assert.rejects(startMatch(t, strict, 'refereed'), { code: 'too-many-matches', message: /address/ });
    const { socket } = await knock(t, strict, room.id);
    await assert.rejects(knock(t, strict, room.id), /429/);
    socket.close();
    await until('the place to be free', () => knock(t, strict, room.id).catch(() => null));

    for (let count = 0; count < 5; count++)
      await roundTrip(await takeSeat(t, lifted, await startMatch(t, lifted, 'refereed'), 0));
  });

  test('a mesh match is taken up after a restart, and its packets are forwarded', async (t) => {
    const before = await startServer(t);
    const room = await startMatch(t, before, 'mesh');
    await before.stop('SIGKILL');
    const server = await startServer(t, { dataDir: before.dataDir });
    const [a, b] = [await takeSeat(t, server, room, 0), await takeSeat(t, server, room, 1)];
    await Promise.all([a, b].map(roundTrip));
    // The first byte is the seat that a packet is for, and on arrival the seat that it is from.
    a.socket.send(Buffer.from([1, 7, 8]));
    b.socket.send(Buffer.from([0, 9]));
    await until('both packets', () => a.frames.length && b.frames.length);
    assert.deepEqual([a.frames, b.frames], [[Buffer.from([1, 9])], [Buffer.from([0, 7, 8])]]);
    assert.equal(await server.stop(), 0);
    assert.match(await b.closed, /^1001 The server is stopping/);
  });

  for (const [mode, signal] of [
    ['refereed', 'SIGKILL'],
    ['hosted', 'SIGKILL'],
    ['refereed', 'SIGTERM'],
  ]) {
    test(`${signal} in a ${mode} match leaves an incomplete replay, and the match never runs again`, async (t) => {
      const before = await startServer(t);
      const room = await startMatch(t, before, mode);
      const seat = await takeSeat(t, before, room, 0);
      await untilSealsAreStored(before);
      await before.stop(signal);
      assert.match(await seat.closed, signal === 'SIGKILL' ? /^1006/ : /^1001/);
      assert.equal(before.output().includes('was cut short'), signal === 'SIGTERM');

      const server = await startServer(t, { dataDir: before.dataDir });
      const { result, replays } = await settled(server, room.id);
      assert.deepEqual([result, replays.map(({ verdict }) => verdict)], [null, ['incomplete']]);
      assert.ok(replays[0].ticks > 0);
      assert.match(await (await takeSeat(t, server, room, 0)).closed, /^4004 /);
      const log = await (await fetch(`${server.url}/v1/replays/${replays[0].id}/log`)).text();
      assert.deepEqual(JSON.parse(log.split('\n')[0]).header, room.header);
    });
  }
});
