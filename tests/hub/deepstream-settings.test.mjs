// The settings that deepstream's own tests change, and what a notify does.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startCluster } from '../support/cluster.mjs';
import { sqlite, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, newClient, post, writeItem } from './support/clients.mjs';
import { fixture } from './support/deepstream.mjs';
import { Wire, decode } from './support/wire.mjs';

const options = { timeout: 120_000 };
const events = (count) => Array(count).fill({ topic: 'event', action: 'emit', eventName: 'e' });

test('a connection has --login-timeout to log in', options, async (t) => {
  const client = newClient(t, await startServer(t, { args: ['--login-timeout', '1s'] }));
  await until('the timeout', () => client.getConnectionState() === 'AUTHENTICATION_TIMEOUT');
});

test('a server with other settings', options, async (t) => {
  const users = ['--users-file', fixture('users.yml'), '--users-hash', 'md5:100:32', '--allow-guests'];
  const server = await startServer(t, {
    args: [...users, '--max-login-attempts', '2', '--max-api-items', '3', '--listener-order', 'arrival'],
  });

  await t.test('closes a connection after --max-login-attempts', async () => {
    const wire = await Wire.open(server.hubUrl);
    await wire.ask('CONNECTION.CHALLENGE', {}, 'CONNECTION.ACCEPT');
    for (const password of ['one', 'two'])
      await wire.ask('AUTH.REQUEST', { data: JSON.stringify({ username: 'ann', password }) }, 'AUTH.AUTH_UNSUCCESSFUL');
    await wire.expect('AUTH.TOO_MANY_AUTH_ATTEMPTS');
  });

  await t.test('refuses a request of more than --max-api-items', async () => {
    assert.equal((await api(server, ...events(3))).length, 3);
    const { status, body } = await post(server, '/api', { body: events(4) });
    assert.equal(status, 400);
    assert.match(body, /at most 3 items/);
  });

  await t.test('asks listeners in the order of their arrival', async () => {
    const patterns = ['q|n', 'a|n', 'z|n', 'b|n', 'n'];
    for (const topic of ['EVENT', 'RECORD']) {
      const [subscriber, listener] = [await Wire.logIn(server), await Wire.logIn(server)];
      for (const name of patterns) await listener.ask(`${topic}.LISTEN`, { name }, `${topic}.LISTEN`);
      await subscriber.ask(`${topic}.SUBSCRIBE`, { names: ['n'], correlationId: '0' }, `${topic}.SUBSCRIBE`);
      const asked = [];
      while (asked.length < patterns.length) {
        const { kind, name } = decode(await listener.nextBytes());
        // If this process is late, the offer times out, and goes on in the same order.
        if (kind !== `${topic}.SUBSCRIPTION_FOR_PATTERN_FOUND`) continue;
        asked.push(name);
        listener.send(`${topic}.LISTEN_REJECT`, { name, subscription: 'n' });
      }
      assert.deepEqual(asked, patterns);
    }
  });
});

test('a notify tells subscribers of what another program has changed or deleted', options, async (t) => {
  const [single, { nodes, postgres }] = await Promise.all([startServer(t), startCluster(t)]);
  const setUps = [
    [single, single, (text) => sqlite(single.dataDir, text)],
    [...nodes, postgres.sql],
  ];
  for (const [near, far, sql] of setUps) {
    await api(near, writeItem('outside', [1]));
    const wires = [await Wire.logIn(near), await Wire.logIn(far)];
    for (const wire of wires) await wire.openRecord('outside');
    const notify = () => api(near, { topic: 'record', action: 'notify', recordNames: ['outside'] });

    for (const [data, version] of [
      ['[2]', 100],
      ['[3]', 100],
      ['[4]', 1],
    ]) {
      sql(`UPDATE records SET data = '${data}', version = ${version}`);
      await notify();
      for (const wire of wires) {
        const update = await wire.expect('RECORD.UPDATE');
        assert.deepEqual([update.data, update.version], [data, version]);
      }
    }
    sql('DELETE FROM records');
    await notify();
    for (const wire of wires) await wire.expect('RECORD.DELETED');
  }
});

test('in a cluster, a notify has an effect only on the names that it is allowed', options, async (t) => {
  const permissions = join(tempDir(), 'permissions.json');
  const record = { '*': { create: true, read: true, notify: "name !== 'denied'" } };
  writeFileSync(permissions, JSON.stringify({ record, event: { '*': {} }, rpc: { '*': {} }, presence: { '*': {} } }));
  const { nodes, postgres } = await startCluster(t, { nodes: 1, args: ['--permissions-file', permissions] });
  const wire = await Wire.logIn(nodes[0]);
  for (const name of ['denied', 'allowed']) await wire.openRecord(name);
  postgres.sql(`UPDATE records SET data = '[1]', version = 1`);

  await wire.ask('RECORD.NOTIFY', { names: ['denied'], correlationId: '1' }, 'RECORD.MESSAGE_DENIED');
  await wire.ask(
    'RECORD.NOTIFY',
    { names: ['denied', 'absent', 'allowed'], correlationId: '2' },
    'RECORD.MESSAGE_DENIED',
  );
  assert.equal((await wire.expect('RECORD.UPDATE')).name, 'allowed');
  await wire.expect('RECORD.NOTIFY');
  await wire.ping();
});
