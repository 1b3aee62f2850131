// Two nodes under a load of writes, while real Redis or PostgreSQL fails. Faults that last for a
// lease run in virtual time, in crates/hub/src/tests/cluster/faults.rs.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster } from '../support/cluster.mjs';
import { until } from '../support/wait.mjs';
import { api, logIn, writeItem } from './support/clients.mjs';
import { startWriters } from './support/writers.mjs';

/** On the first node, ann watches bob, who is on the second and provides an RPC. */
async function start(t) {
  const cluster = await startCluster(t, { args: ['--no-rate-limits'] });
  const [a, b] = cluster.nodes;
  const [ann, bob] = [await logIn(t, a, { username: 'ann' }), await logIn(t, b, { username: 'bob' })];
  const presence = [];
  ann.presence.subscribe((user, online) => presence.push(`${user} ${online ? 'came' : 'went'}`));
  bob.rpc.provide('ping', (_, response) => response.send('pong'));
  const ping = () => ann.rpc.make('ping', {}).catch((error) => error);
  await until('the RPC', async () => (await ping()) === 'pong');
  const load = await startWriters(t, cluster.nodes);
  await load.flowing(a, b);
  return { ...cluster, a, b, presence, ping, load };
}

describe('a cluster', { concurrency: 2, timeout: 240_000 }, () => {
  test('misses nothing for good when links to Redis are cut, or it is flushed', async (t) => {
    const { a, b, presence, ping, load, redis } = await start(t);
    for (const command of ['client kill type pubsub', 'flushall', 'client kill type pubsub']) {
      const returns = () => [a, b].map((node) => node.output().split('Redis is back').length);
      const before = returns();
      redis.command(...command.split(' '));
      await until('the links to be back', () => returns().every((count, n) => count > before[n]));
      await load.flowing(a, b);
    }
    assert.equal(await ping(), 'pong');
    assert.ok(!presence.includes('bob went'));
    await load.check(a, b);
  });

  test('refuses writes while PostgreSQL is away, and loses none when it has crashed', async (t) => {
    const { a, b, presence, ping, load, postgres } = await start(t);
    await postgres.stop({ crash: true });
    const [refused] = await api(a, writeItem('other', {}));
    assert.deepEqual([refused.success, refused.error], [false, 'The change could not be saved.']);
    assert.equal(await ping(), 'pong');
    await until('refusals', () => [a, b].every((node) => load.refusals(node).length > 0));
    await postgres.start();
    await load.flowing(a, b);
    await load.check(a, b);
    assert.ok(!presence.includes('bob went'));
  });
});
