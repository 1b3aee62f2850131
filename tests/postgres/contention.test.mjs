// A pool that is full, a lock that is lost, and statements that keep failing.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { after, describe, test } from 'node:test';
import { logged } from '../deploy/outside.mjs';
import { api, writeItem } from '../hub/support/clients.mjs';
import { call } from '../support/api.mjs';
import { metrics } from '../support/operator.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { newCluster } from './nodes.mjs';

const postgres = await startPostgres({ after });

const LOCKS =
  "FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND locktype = 'advisory' AND (classid, objid) = (1, 1)";
const END_LOCKS = `SELECT pg_terminate_backend(pid, 30000) ${LOCKS}`;
const ABSENT_REPLAY = `replays/${'0'.repeat(64)}`;

const startSingle = (t, url) => startServer(t, { args: ['--database-url', url] });
const writes = (server) => until('a write', async () => (await api(server, writeItem('record', { a: 1 })))[0].success);

async function assertEvicted(server) {
  await logged(server, /stopping, since this server lost its lock on the database and another server took it/);
  // The signal 0 is none, so this only waits.
  assert.equal(await server.stop(0), 1);
}

/** Ends the lock of a server that stands still meanwhile, as on a machine that is suspended. */
async function whilePaused(server, url, work) {
  process.kill(server.pid, 'SIGSTOP');
  postgres.sql(END_LOCKS, url);
  const result = await work();
  process.kill(server.pid, 'SIGCONT');
  return result;
}

describe('contention', { concurrency: true, timeout: 240_000 }, () => {
  test('slow statements on every connection are no outage, and the lease is renewed meanwhile', async (t) => {
    const { sql, lock, startNode } = await newCluster(t, postgres, ['--no-rate-limits']);
    const node = await startNode();
    const unlock = await lock('replays');
    let isOver = false;
    t.after(() => (isOver = true));
    const readers = Array.from({ length: 30 }, async () => {
      while (!isOver) assert.ok([404, 503].includes((await call(node, ABSENT_REPLAY)).status));
    });
    await until(
      'ten statements to wait',
      () =>
        sql(
          "SELECT COUNT(*) >= 10 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
        ) === 't',
    );
    const expiry = sql('SELECT expires_at FROM node_leases');
    await logged(node, /cannot get a connection to PostgreSQL: all are in use|what needs the database is refused/);
    await until(
      'renewals',
      () => sql(`SELECT expires_at > '${expiry}'::TIMESTAMPTZ + '3s' FROM node_leases`) === 't',
      30_000,
    );
    assert.doesNotMatch(node.output(), /does not answer|cannot renew/);
    assert.equal((await call(node, 'ready')).status, 200);
    isOver = true;
    unlock();
    await Promise.all(readers);
    assert.equal((await call(node, ABSENT_REPLAY)).status, 404);
  });

  test('a single server stops when another has taken its lock', async (t) => {
    const url = postgres.createDatabase();
    const first = await startSingle(t, url);
    const second = await whilePaused(first, url, () => startSingle(t, url));
    await assertEvicted(first);
    await writes(second);
  });

  test('it also stops when the other has come and gone', async (t) => {
    const url = postgres.createDatabase();
    const first = await startSingle(t, url);
    await whilePaused(first, url, async () => (await startSingle(t, url)).stop());
    await assertEvicted(first);
  });

  test('a node of a cluster stops when a single server has taken the lock, but not for another node', async (t) => {
    const { url, sql, startNode } = await newCluster(t, postgres);
    const node = await startNode();
    const other = await whilePaused(node, url, startNode);
    await until('both to have the lock', () => sql(`SELECT COUNT(*) ${LOCKS}`) === '2');
    await writes(node);
    await other.stop();
    await whilePaused(node, url, () => startSingle(t, url));
    await assertEvicted(node);
  });

  test('a single server takes its lock again if nobody else has', async (t) => {
    const url = postgres.createDatabase();
    const server = await startSingle(t, url);
    postgres.sql(END_LOCKS, url);
    await until('the lock', () => postgres.sql(`SELECT COUNT(*) ${LOCKS}`, url) === '1');
    await writes(server);
    await assert.rejects(startSingle(t, url), /another server is running/);
    assert.equal(await server.stop(), 0);
  });

  test('a server does not take its own old session for another server', async (t) => {
    // A network that loses the connections which are open, and tells neither end.
    const sockets = [];
    const network = createServer((near) => {
      const far = connect(postgres.port, '127.0.0.1');
      for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
      near.pipe(far).pipe(near);
    }).listen(0, '127.0.0.1');
    t.after(() => (network.close(), sockets.forEach((socket) => socket.destroy())));
    await once(network, 'listening');
    const url = postgres.createDatabase();
    const server = await startSingle(t, url.replace(`:${postgres.port}/`, `:${network.address().port}/`));
    const holder = () => postgres.sql(`SELECT pid ${LOCKS} AND granted`, url);
    const old = holder();
    for (const socket of sockets) socket.unpipe();
    await logged(server, /lost the lock on the database/);
    await until('a new session to have the lock', () => ![old, ''].includes(holder()));
    await writes(server);
  });

  test('a statement that keeps failing in the background is logged, and not each time', async (t) => {
    const { sql, startNode } = await newCluster(t, postgres);
    const node = await startNode();
    for (const table of ['signing_keys', 'relay_traffic', 'node_leases', 'replay_usage'])
      sql(`ALTER TABLE ${table} RENAME TO gone_${table}`);
    for (let count = 0; count < 5; count++) await metrics(node);
    for (const action of [
      'read the signing keys',
      "read the relay's traffic",
      'renew the lease',
      'count the replays',
    ]) {
      await logged(node, new RegExp(`cannot ${action}: relation .* does not exist`));
      assert.equal(node.output().split(`cannot ${action}:`).length, 2);
    }
  });
});
