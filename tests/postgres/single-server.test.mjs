// One server on PostgreSQL, with no Redis: the first set-up of docs/reference/postgres.md.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startPostgres } from '../support/postgres.mjs';
import { startMatch } from '../support/seats.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { newCluster } from './nodes.mjs';

async function verdictOf(server, id) {
  const { replays } = await until('the verdict', async () => {
    const match = await (await fetch(`${server.url}/v1/matches/${id}`)).json();
    return (
      !match.live && match.replays?.length > 0 && match.replays.every(({ verdict }) => verdict !== 'pending') && match
    );
  });
  return replays.map(({ verdict }) => verdict).join();
}

test('a single server on PostgreSQL', { concurrency: true, timeout: 180_000 }, async (t) => {
  const postgres = await startPostgres(t);
  const untilSealsAreStored = (url) =>
    until('stored seals', () => postgres.sql('SELECT count(*) FROM live_logs WHERE part > 0', url) !== '0');

  await Promise.all([
    t.test('keeps a refereed match that a crash cut short', async (t) => {
      const url = postgres.createDatabase();
      const server = await startServer(t, { args: ['--database-url', url] });
      const { id } = await startMatch(t, server, 'refereed');
      await untilSealsAreStored(url);
      await server.stop('SIGKILL');
      await until(
        'its lock to be free',
        () =>
          postgres.sql(
            `SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()`,
            url,
          ) === '0',
      );
      assert.equal(await verdictOf(await startServer(t, { args: ['--database-url', url] }), id), 'incomplete');
    }),

    t.test('ends the matches that a cluster left, for good', async (t) => {
      const cluster = await newCluster(t, postgres);
      const node = await cluster.startNode();
      const { id } = await startMatch(t, node, 'refereed');
      await untilSealsAreStored(cluster.url);
      await node.stop('SIGKILL');
      const single = await until('the lock', () =>
        startServer(t, { args: ['--database-url', cluster.url] }).catch(() => false),
      );
      assert.equal(await verdictOf(single, id), 'incomplete');
      await single.stop();
      assert.equal(await verdictOf(await cluster.startNode(), id), 'incomplete');
    }),

    t.test('leaves its matches to a cluster that follows it', async (t) => {
      const cluster = await newCluster(t, postgres);
      const single = await startServer(t, { args: ['--database-url', cluster.url] });
      const { id } = await startMatch(t, single, 'refereed');
      await untilSealsAreStored(cluster.url);
      await single.stop('SIGKILL');
      assert.equal(
        await verdictOf(await until('the lock', () => cluster.startNode().catch(() => false)), id),
        'incomplete',
      );
    }),
  ]);
});
