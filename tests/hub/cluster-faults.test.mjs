// Two nodes under a load of writes, while a node, Redis or PostgreSQL fails.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster } from '../support/cluster.mjs';
import { until } from '../support/wait.mjs';
import { api, logIn, writeItem } from './support/clients.mjs';
import { enter } from './support/matchbox.mjs';
import { Wire } from './support/wire.mjs';
import { startWriters } from './support/writers.mjs';

const GONE_WITHIN_MS = 15_000;

/** On the first node, ann watches bob, who is on the second and provides an RPC and a record. */
async function start(t) {
  const cluster = await startCluster(t, { args: ['--no-rate-limits'] });
  const [a, b] = cluster.nodes;
  const [ann, bob] = [await logIn(t, a, { username: 'ann' }), await logIn(t, b, { username: 'bob' })];
  const [presence, providers] = [[], new Set()];
  const listen = (client, label) => client.record.listen('^feed$', (_, response) => {
    response.accept();
    providers.add(label);
    response.onStop(() => providers.delete(label));
  });
  ann.presence.subscribe((user, online) => presence.push(`${user} ${online ? 'came' : 'went'}`));
  bob.rpc.provide('ping', (_, response) => response.send('pong'));
  listen(bob, 'bob');
  const feed = await ann.record.getRecord('feed').whenReady();
  await until('a provider', () => feed.hasProvider);
  listen(ann, 'ann');
  const ping = () => ann.rpc.make('ping', {}).catch((error) => error);
  await until('the RPC', async () => (await ping()) === 'pong');
  const peers = [await enter(a, 'room'), await enter(b, 'room')];
  await peers[0].next();
  const load = await startWriters(t, cluster.nodes);
  await load.flowing(a, b);
  return { ...cluster, a, b, ann, bob, presence, providers, feed, ping, peers, load };
}

describe('a cluster', { concurrency: 2, timeout: 240_000 }, () => {
  test('loses no write with a node that is killed, and shows its users as gone', async (t) => {
    const { a, b, ann, presence, providers, ping, peers, load, postgres } = await start(t);
    const wire = await Wire.logIn(a);
    await wire.openRecord('unpublished');
    await b.stop('SIGKILL');
    // As if it had died between a commit and the news of it.
    postgres.sql(`UPDATE records SET data = '[1]', version = 1 WHERE name = 'unpublished'`);
    await until('bob to be gone', () => presence.includes('bob went'), GONE_WITHIN_MS);
    assert.deepEqual(await ann.presence.getAll(['bob']), { bob: false });
    assert.equal((await wire.expect('RECORD.UPDATE')).data, '[1]');
    assert.equal(await ping(), 'NO_RPC_PROVIDER');
    assert.deepEqual(await peers[0].next(), { PeerLeft: peers[1].id });
    await until('the other listener to take over', () => providers.has('ann'));
    await load.flowing(a);
    await load.check(a);
    assert.deepEqual(load.refusals(a), []);
  });

  test('takes back a node that was paused past its lease', async (t) => {
    const { a, b, presence, providers, ping, peers, load } = await start(t);
    const wire = await Wire.logIn(b);
    await wire.ask('PRESENCE.SUBSCRIBE', { names: ['cy'], correlationId: '0' }, 'PRESENCE.SUBSCRIBE');
    process.kill(b.pid, 'SIGSTOP');
    await until('bob to be gone', () => presence.includes('bob went'), GONE_WITHIN_MS);
    await until('the other listener to take over', () => providers.has('ann'));
    await Wire.logIn(a, { username: 'cy' });
    await load.flowing(a);

    process.kill(b.pid, 'SIGCONT');
    await until('bob to be back', () => presence.includes('bob came'));
    await wire.expect('PRESENCE.PRESENCE_JOIN');
    await until('one provider', () => providers.size === 1);
    assert.equal(await ping(), 'pong');
    for (const [n, peer] of peers.entries()) assert.deepEqual(await peer.next(), { PeerLeft: peers[1 - n].id });
    await load.flowing(a, b);
    await load.check(a, b);
  });

  test('refuses writes while Redis is away, and fills an empty one again', async (t) => {
    const { a, b, ann, presence, providers, feed, ping, peers, load, redis, postgres } = await start(t);
    const [cy, wire] = [await Wire.logIn(b, { username: 'cy' }), await Wire.logIn(a)];
    await wire.openRecord('missed');
    await wire.subscribe('near');
    await redis.stop();
    await until('refusals', () => [a, b].every((node) => load.refusals(node).length > 0));
    assert.equal(load.refusals(a)[0], 'RECORD.RECORD_UPDATE_ERROR "The server cannot reach its other nodes at the moment."');
    await assert.rejects(ann.presence.getAll(['bob']), /MESSAGE_DENIED/);
    ann.event.emit('near');
    await wire.expect('EVENT.EMIT');
    feed.set('refused', true);
    await until('the refused write to be taken back', () => !feed.get('refused'));
    postgres.sql(`UPDATE records SET data = '[1]', version = 1 WHERE name = 'missed'`);
    cy.socket.close();
    await cy.closed;
    await Wire.logIn(b, { username: 'di' });

    await redis.start();
    assert.equal((await wire.expect('RECORD.UPDATE')).data, '[1]');
    await until('presence to be put right', () => presence.includes('cy went') && presence.includes('di came'));
    await load.flowing(a, b);
    assert.equal(await ping(), 'pong');
    await until('one provider', () => providers.size === 1 && feed.hasProvider);
    const late = await enter(a, 'room');
    for (const peer of peers) assert.deepEqual(await peer.next(), { NewPeer: late.id });
    assert.ok(!presence.includes('bob went'));

    await b.stop('SIGKILL');
    await until('bob to be gone', () => presence.includes('bob went'), GONE_WITHIN_MS);
    await load.check(a);
  });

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
