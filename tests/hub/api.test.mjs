// The HTTP API, against tickseal and against deepstream's server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, logIn, post, readItem, writeItem } from './support/clients.mjs';
import { fixture, startDeepstream, yamlFixture } from './support/deepstream.mjs';
import { Wire } from './support/wire.mjs';

const servers = {
  tickseal: (t) => startServer(t, { args: ['--permissions-file', fixture('permissions.yml')] }),
  deepstream: (t) => startDeepstream(t, { permission: { type: 'config', options: { permissions: yamlFixture('permissions.yml') } } }),
};

/** The servers word their errors differently. */
const codes = ({ success, errorTopic, errorEvent }) => [success, errorTopic, errorEvent];

for (const [name, start] of Object.entries(servers)) {
  test(`against ${name}`, { timeout: 120_000 }, async (t) => {
    const server = await start(t);
    const one = async (item) => (await api(server, item))[0];

    await t.test('records and lists are written, read and deleted', async () => {
      const record = (action) => ({ topic: 'record', action, recordName: 'r' });
      assert.deepEqual(await one(writeItem('r', { a: 1 })), { success: true });
      assert.deepEqual(await one(writeItem('r', null, { path: 'b[1]', version: 2 })), { success: true });
      const data = { a: 1, b: [null, null] };
      assert.deepEqual(await api(server, record('read'), record('head')), [{ success: true, version: 2, data }, { success: true, version: 2 }]);
      const conflict = await one(writeItem('r', {}, { version: 2 }));
      assert.deepEqual([...codes(conflict), conflict.currentVersion, conflict.currentData], [false, 'record', 102, 2, data]);
      assert.deepEqual(codes(await one(writeItem('r', {}, { version: 9 }))), [false, 'record', 108]);
      assert.deepEqual(await one(record('delete')), { success: true });
      assert.deepEqual(codes(await one(record('read'))), [false, 'record', 107]);
      assert.deepEqual(await one({ topic: 'record', action: 'notify', recordNames: ['r'] }), { success: true });

      await one({ topic: 'list', action: 'write', listName: 'l', data: ['x'] });
      assert.deepEqual(await one({ topic: 'list', action: 'read', listName: 'l' }), { success: true, version: 1, data: ['x'] });
    });

    await t.test('events, RPCs and presence reach connected clients', async (t) => {
      const [ann, wire] = [await logIn(t, server, { username: 'ann' }), await Wire.logIn(server, { username: 'bob' })];
      await wire.subscribe('e');
      assert.deepEqual(await one({ topic: 'event', action: 'emit', eventName: 'e', data: [1] }), { success: true });
      assert.equal((await wire.expect('EVENT.EMIT')).data, '[1]');

      const make = (data) => ({ topic: 'rpc', action: 'make', rpcName: 'double', data });
      assert.deepEqual(codes(await one(make(1))), [false, 'rpc', 100]);
      ann.rpc.provide('double', (n, response) => (n > 0 ? response.send(2 * n) : response.error('negative')));
      await until('the provider', async () => (await one(make(1))).success);
      assert.deepEqual((await post(server, '/api', { body: [make(2), make(-1)] })).body, {
        result: 'PARTIAL_SUCCESS',
        body: [{ success: true, data: 4 }, { success: false, errorTopic: 'rpc', error: 'negative' }],
      });

      assert.deepEqual((await one({ topic: 'presence', action: 'query' })).users.sort(), ['ann', 'bob']);
      assert.deepEqual((await one({ topic: 'presence', action: 'query', names: ['ann', 'eve'] })).users, { ann: true, eve: false });
    });

    await t.test('permissions apply, to the user of authData', async () => {
      const body = [writeItem('profile/ann', { motto: 'hi' })];
      const as = async (username) => (await post(server, '/api', { body, authData: { username } })).body;
      assert.equal((await as('ann')).result, 'SUCCESS');
      const refused = await as('bob');
      assert.deepEqual([refused.result, ...codes(refused.body[0])], ['FAILURE', false, 'record', 115]);
      assert.equal((await one({ topic: 'event', action: 'emit', eventName: 'news/x', data: { headline: '' } })).success, false);
    });

    await t.test('a request that makes no sense is refused whole', async () => {
      const good = writeItem('untouched', {});
      const items = [{ topic: 'x' }, 7, writeItem('r', 7), readItem(''), { ...readItem('r'), extra: 1 }, { topic: 'list', action: 'write', listName: 'l', data: [1] }];
      for (const body of ['{', {}, { body: [] }, { body: [good], authData: 7 }, ...items.map((item) => ({ body: [good, item] }))]) {
        assert.equal((await post(server, '/api', body)).status, 400, JSON.stringify(body));
      }
      assert.equal((await post(server, '/api', { body: [good] }, { 'content-type': 'text/plain' })).status, 415);
      assert.equal((await one(readItem('untouched'))).success, false);
    });

    await t.test('the other routes answer', async () => {
      assert.deepEqual(await post(server, '/api/auth', {}), { status: 200, body: {} });
      const [health, get] = [await fetch(`${server.url}/health-check`), await fetch(`${server.url}/api`)];
      assert.deepEqual([health.status, await health.text(), get.status], [200, '', 400]);
      const headers = { origin: 'https://game.example', 'access-control-request-method': 'POST', 'access-control-request-headers': 'content-type' };
      const preflight = await fetch(`${server.url}/api`, { method: 'OPTIONS', headers });
      assert.deepEqual([preflight.ok, preflight.headers.get('access-control-allow-origin')], [true, '*']);
    });
  });
}
