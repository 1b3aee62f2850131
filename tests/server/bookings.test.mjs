// What becomes of a booking, as docs/guides/results.md describes it. crates/rooms has the races, in virtual time.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createRemoteJWKSet, decodeJwt, jwtVerify } from 'jose';
import { deviceLogin } from 'tickseal/device';
import { Room, SeatKey } from 'tickseal/rooms';
import { codeBlock } from '../docs/page.mjs';
import { call, callAsOperator } from '../support/api.mjs';
import { ARENA } from '../support/by-hand.mjs';
import { startCluster } from '../support/cluster.mjs';
import { sqlite, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { startBackend } from '../support/webhook.mjs';

const GUIDE = 'docs/guides/results.md';
const [ada, bo] = [0, 1].map(() => deviceLogin({ storage: null }));
const rules = { mode: 'hosted', module: ARENA, options: '{"ticks":100000}', tickMicros: 16_667, deadlineMs: 20 };

const book = (server, more) =>
  callAsOperator(server, 'rooms', {
    method: 'POST',
    body: JSON.stringify({ game: 'arena', users: [ada.user, bo.user], allowDevices: true, rules, ...more }),
  });
const cancel = (server, { code }) => callAsOperator(server, `rooms/${code}`, { method: 'DELETE' });
const stateOf = async (server, { match }) => (await call(server, `matches/${match}`)).state;

async function arrive(t, server, { code }, login) {
  const room = await Room.join({ server: server.url, game: 'arena', code, login, key: new SeatKey() });
  t.after(() => room.leave());
  await room.ready();
  return room;
}

describe('bookings', { concurrency: 3, timeout: 180_000 }, () => {
  test('a booking outlives kill -9, and its match starts only once', async (t) => {
    const args = ['--device-logins'];
    let server = await startServer(t, { args });
    const crash = async () => {
      await server.stop('SIGKILL');
      server = await startServer(t, { args, dataDir: server.dataDir });
    };
    const booked = await book(server);
    await arrive(t, server, booked, bo);
    await crash();
    const found = await callAsOperator(server, `rooms/${booked.code}`);
    assert.deepEqual(
      [found.match, found.state, found.came, found.expiresMs],
      [booked.match, 'booked', [bo.user], booked.expiresMs],
    );

    await arrive(t, server, booked, ada);
    const { header } = (await arrive(t, server, booked, bo)).state.round;
    assert.deepEqual([header.body.match, header.body.format], [booked.match, 2]);
    assert.equal(await stateOf(server, booked), 'live');
    assert.equal((await cancel(server, booked)).status, 409);
    await crash();
    await assert.rejects(arrive(t, server, booked, ada), { code: 'no-such-room' });
    await until('the match to have ended', async () => (await stateOf(server, booked)) === 'ended');
  });

  test('a cancelled booking sends its players away, and a no-show waits for the webhook through kill -9', async (t) => {
    const backend = await startBackend(t);
    const args = ['--device-logins', ...backend.args];
    const first = await startServer(t, { args });
    backend.status = 500;
    const cancelled = await book(first);
    const room = await arrive(t, first, cancelled, ada);
    const closed = new Promise((resolve) => room.on('closed', resolve));
    for (const attempt of ['once', 'again']) {
      const answer = await cancel(first, cancelled);
      assert.deepEqual([answer.status, answer.state, answer.cancelled], [200, 'ended', true], attempt);
    }
    assert.equal((await closed).code, 'booking-over');

    const missed = await book(first, { expiresInSeconds: 1 });
    await until('the first try', () => backend.attempts > 0);
    await first.stop('SIGKILL');
    backend.status = 204;
    const second = await startServer(t, { args, dataDir: first.dataDir });
    const { signed } = await until('the webhook', () => backend.heard[0]);
    const keys = createRemoteJWKSet(new URL(`${second.url}/v1/keys`));
    const { payload } = await jwtVerify(signed, keys, { typ: 'tickseal-verdict+jwt' });
    assert.deepEqual(
      [payload.match, payload.verdict, payload.settles, payload.rankable, payload.came, payload.absent],
      [missed.match, 'no-show', false, false, [], [ada.user, bo.user]],
    );
    const { state, noShow } = await call(second, `matches/${missed.match}`);
    assert.deepEqual([state, noShow], ['no-show', { ...payload, signed }]);
    assert.equal((await cancel(second, missed)).status, 409);
    await assert.rejects(arrive(t, second, cancelled, ada), { code: 'no-such-room' });
  });

  test('a page comes back by itself after a restart, and a deadline that passed meanwhile costs nobody', async (t) => {
    const args = ['--device-logins'];
    const first = await startServer(t, { args });
    const [open, missed] = [await book(first), await book(first)];
    const room = await arrive(t, first, open, ada);
    await arrive(t, first, missed, ada);
    await first.stop('SIGKILL');
    await until('the page to notice', () => !room.isOnline);
    sqlite(first.dataDir, `UPDATE bookings SET due_at = ${Date.now()} WHERE match_id = '${missed.match}'`);

    const second = await startServer(t, { args, dataDir: first.dataDir, httpPort: first.httpPort });
    const noShow = await until('the no-show', async () => (await call(second, `matches/${missed.match}`)).noShow);
    assert.deepEqual([noShow.came, noShow.ready, noShow.interrupted, noShow.forfeits], [[ada.user], [], true, []]);
    await until('the page to be back', () => room.isOnline);
    await room.ready();
    assert.equal((await arrive(t, second, open, bo)).state.round.header.body.match, open.match);
  });

  test('on a cluster, each no-show reaches the webhook once, and names who came', async (t) => {
    const backend = await startBackend(t);
    const { postgres, nodes } = await startCluster(t, { args: ['--device-logins', ...backend.args] });
    const [a, b] = nodes;
    const attended = await book(a, { expiresInSeconds: 8 });
    await arrive(t, b, attended, bo);
    const cancelled = await book(a, { expiresInSeconds: 5 });
    assert.equal((await cancel(b, cancelled)).status, 200);
    const missed = await Promise.all([a, b, a, b, a, b].map((node) => book(node, { expiresInSeconds: 1 })));

    await until(
      'the webhook',
      () => backend.heard.length > missed.length && postgres.sql('SELECT COUNT(*) FROM deliveries') === '0',
    );
    const heard = backend.heard.map(({ signed }) => decodeJwt(signed));
    const matches = (list) => list.map(({ match }) => match).sort();
    assert.deepEqual(matches(heard), matches([attended, ...missed]));
    const { came, ready, absent, forfeits } = heard.find(({ match }) => match === attended.match);
    assert.deepEqual([came, ready, absent, forfeits], [[bo.user], [bo.user], [ada.user], [ada.user]]);

    const forfeited = [];
    const sample = new Function('payload', 'booked', 'recordForfeit', codeBlock(GUIDE, 'recordForfeit'));
    const booked = new Set([attended.match]);
    for (const payload of [...heard, ...heard]) sample(payload, booked, (user) => forfeited.push(user));
    assert.deepEqual(forfeited, [ada.user]);
    for (const node of nodes) assert.equal(await stateOf(node, attended), 'no-show');
  });
});
