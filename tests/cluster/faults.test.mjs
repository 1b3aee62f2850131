// Rooms and matches while a node or a store fails. These wait out leases, so they run side by side.
// The crates live and rooms test these and further faults in virtual time.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster } from '../support/cluster.mjs';
import { asOperator } from '../support/operator.mjs';
import { startMatch, takeSeat } from '../support/seats.mjs';
import { until } from '../support/wait.mjs';
import { connected, getJson, holderOf, idOf, readiness, untilReady, verdicts, visit } from './support.mjs';

const SECRET = 'the secret of a seat';

/** Two players in a room without rules, on a node each. The second can retake its seat. */
async function lobby(t, nodes) {
  const visitors = await Promise.all(nodes.map((node) => visit(t, node)));
  for (const [seat, visitor] of visitors.entries())
    await visitor.enter('join', { code: 'X', room: { size: 2 }, player: seat ? { secret: SECRET } : {} });
  await until('both to be in', () => connected(visitors[0]) === 'true,true');
  return visitors;
}

/** Waits until a frame gets from one seat to the other, and gives their sockets. */
async function connect(t, room, nodes) {
  return until('a frame to pass', async () => {
    const seats = [];
    for (const [seat, node] of nodes.entries()) seats.push(await takeSeat(t, node, room, seat));
    return (await passes(seats)) && seats;
  });
}

/** False if a socket closes first. */
async function passes([from, to]) {
  to.frames.length = 0;
  const isOpen = () => [from, to].every(({ socket }) => socket.readyState === socket.OPEN);
  await until('a frame or a close', () => (from.socket.send(Buffer.of(1, 42)), to.frames.length > 0 || !isOpen()));
  return isOpen() && to.frames[0].equals(Buffer.of(0, 42));
}

/** Connects as the SDK does, until the answer is final. */
const lastWord = (t, node, room, seat) =>
  until('a final close', async () => (await (await takeSeat(t, node, room, seat)).closed).match(/^4\d+/)?.[0]);

const untilSealed = (postgres, id) =>
  until(
    'seals to be stored',
    () => postgres.sql(`SELECT count(*) > 5 FROM live_logs WHERE match_id = '${id}'`) === 't',
  );

describe('faults', { concurrency: true, timeout: 240_000 }, () => {
  test('a node is killed: its sealed match is incomplete, its mesh match moves, and its rooms stay', async (t) => {
    const {
      postgres,
      nodes: [a, b],
      startNode,
    } = await startCluster(t);
    const [ada] = await lobby(t, [a, b]);
    const [doomed, spared, mesh] = [
      await startMatch(t, [a, b], 'refereed'),
      await startMatch(t, [b, a], 'refereed'),
      await startMatch(t, [a, b], 'mesh'),
    ];
    // A mesh match goes to the node that claims it first, and `takeSeat` does not wait for the claim.
    await takeSeat(t, b, mesh, 0);
    await until('the claim', () => holderOf(postgres, mesh.id));
    const [seats] = [
      await connect(t, doomed, [a, b]),
      await connect(t, spared, [a, b]),
      await connect(t, mesh, [b, a]),
    ];
    assert.deepEqual(
      [doomed, spared, mesh].map(({ id }) => holderOf(postgres, id)),
      [b, a, b].map(idOf),
    );
    // A node that starts leaves them alone.
    const late = await startNode();
    await untilSealed(postgres, doomed.id);
    assert.deepEqual(await getJson(late, `/v1/matches/${doomed.id}`), {
      match: doomed.id,
      state: 'live',
      live: true,
      result: null,
      replays: [],
    });

    await b.stop('SIGKILL');
    const stored = postgres
      .sql(`SELECT string_agg(convert_from(lines, 'UTF8'), '') FROM live_logs WHERE match_id = '${doomed.id}'`)
      .match(/"seal"/g).length;
    const grantsUntil = postgres.sql(
      `SELECT grants_until FROM match_leases JOIN node_leases ON token = lease WHERE match_id = '${mesh.id}'`,
    );
    assert.match(await seats[0].closed, /^1013/);
    assert.equal(await lastWord(t, a, doomed, 0), '4004');
    assert.deepEqual(await verdicts(late, doomed.id), [['incomplete', stored]]);

    await connect(t, mesh, [a, late]);
    assert.equal(postgres.sql(`SELECT granted_until FROM match_leases WHERE match_id = '${mesh.id}'`), grantsUntil);
    await connect(t, spared, [a, late]);
    await until('the player to be shown as gone', () => connected(ada) === 'true,false');
    assert.equal((await (await visit(t, late)).enter('join', { code: 'X', player: { secret: SECRET } })).seat, 1);
    await until('the player to be back', () => connected(ada) === 'true,true');
  });

  test('a node whose lease is revoked starts no match under it', async (t) => {
    const {
      postgres,
      nodes: [a, b],
    } = await startCluster(t);
    // It can then take no new lease either.
    postgres.sql(`UPDATE node_leases SET is_revoked = true WHERE node = x'${idOf(b)}'::BIGINT;
      ALTER TABLE node_leases ADD CHECK (is_revoked OR node <> x'${idOf(b)}'::BIGINT)`);
    await until('it to notice', async () => (await readiness(b)) === 'this node is without PostgreSQL');
    const offered = await startMatch(t, [b, b], 'hosted', 30);
    assert.match(await (await takeSeat(t, b, offered, 0)).closed, /^1013/);
    await takeSeat(t, a, offered, 0);
    assert.deepEqual(await verdicts(b, offered.id), [['verified', 30]]);
  });

  test('Redis is restarted empty: rooms and matches stay', async (t) => {
    const {
      redis,
      nodes: [a, b],
    } = await startCluster(t);
    const [ada, bob] = await lobby(t, [a, b]);
    const match = await startMatch(t, [a, b], 'refereed');
    const [bridged] = await connect(t, match, [a, b]);

    await redis.stop();
    await until('a node to notice', async () => (await readiness(a)) === 'this node is without Redis');
    await assert.rejects(ada.call('send', { data: 'lost' }), /unavailable/);
    await ada.call('setPlayer', { name: 'Ada' });
    await until('the change to be read from the database', () => bob.state.players[0].name === 'Ada');
    assert.match(await bridged.closed, /^1013/);

    await redis.start();
    await untilReady([a, b]);
    await connect(t, match, [a, b]);
    await ada.call('send', { data: 'again' });
    assert.deepEqual(await until('the message', () => bob.messages[0]), { from: 0, data: 'again' });
    assert.equal((await getJson(a, `/v1/matches/${match.id}`)).live, true);
  });

  test('PostgreSQL is unreachable for longer than a lease: matches go on, and changes are refused', async (t) => {
    const {
      postgres,
      nodes: [a, b],
    } = await startCluster(t);
    const [[ada, bob], leaver] = [await lobby(t, [a, b]), await visit(t, a)];
    await leaver.enter('create', { code: 'Y', room: { size: 2 } });
    const [long, mesh] = [await startMatch(t, [a, b], 'refereed'), await startMatch(t, [a, b], 'mesh')];
    const seats = [await connect(t, long, [a, b]), await connect(t, mesh, [a, b])];
    const short = await startMatch(t, [a, b], 'hosted', 120);
    const expires = Number(postgres.sql('SELECT extract(epoch FROM max(expires_at)) * 1000 FROM node_leases'));

    await postgres.stop({ crash: true });
    await until('a node to notice', async () => (await readiness(a)) === 'this node is without PostgreSQL');
    await assert.rejects(ada.call('setPlayer', { name: 'Refused' }), /unavailable/);
    assert.equal((await fetch(`${b.url}/v1/matches/${long.id}`)).status, 503);
    leaver.close();
    await ada.call('send', { data: 'still here' });
    await until('the message', () => bob.messages.length);
    await until('every lease to have run out', () => Date.now() > expires + 2000);
    for (const pair of seats) assert.ok(await passes(pair));

    await postgres.start();
    await untilReady([a, b]);
    assert.deepEqual(await verdicts(a, short.id), [['verified', 120]]);
    await until('the empty room to go', () => postgres.sql("SELECT count(*) FROM rooms WHERE code = 'Y'") === '0');
    await bob.call('setPlayer', { name: 'Bob' });
    assert.deepEqual([bob.state.players.map(({ name }) => name), connected(bob)], [['', 'Bob'], 'true,true']);
    for (const pair of seats) assert.ok(await passes(pair));
    assert.deepEqual(
      [
        (await getJson(a, `/v1/matches/${long.id}`)).live,
        postgres.sql('SELECT count(*) FROM node_leases WHERE is_revoked'),
      ],
      [true, '0'],
    );
  });

  test('a node drains: a round that becomes ready on it is played on another', async (t) => {
    const {
      postgres,
      nodes: [a, b],
    } = await startCluster(t, { args: ['--drain-timeout', '1h'] });
    const running = await startMatch(t, [a, b], 'refereed');
    await connect(t, running, [a, b]);
    await until('the nodes to know each other', async () =>
      (await (await asOperator(b, '/v1/admin')).json()).cluster.nodes.every(({ figures }) => figures?.uptimeMs > 2000),
    );
    process.kill(b.pid, 'SIGTERM');
    await until('it to drain', async () => (await readiness(b)) === 'this node is draining');

    const offered = await startMatch(t, [b, b], 'hosted', 30);
    assert.match(await (await takeSeat(t, b, offered, 0)).closed, /^1001/);
    await takeSeat(t, a, offered, 0);
    assert.deepEqual([await verdicts(b, offered.id), holderOf(postgres, offered.id)], [[['verified', 30]], idOf(a)]);

    // A second signal cuts the other match short, and that is known at once.
    assert.equal(await b.stop(), 0);
    assert.equal(await lastWord(t, a, running, 0), '4004');
    assert.equal((await verdicts(a, running.id))[0][0], 'incomplete');
  });
});
