// The HTTP API, against tickseal and against deepstream's server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, logIn, post, readItem, writeItem } from './support/clients.mjs';
import { fixture, startDeepstream, yamlFixture } from './support/deepstream.mjs';
import { Wire } from './support/wire.mjs';

const servers = {
  tickseal: (t) =>
    startServer(t, {
      args: ['--permissions-file', fixture('permissions.yml'), '--rpc-timeout', '3s', '--no-rate-limits'],
    }),
  deepstream: (t) =>
    startDeepstream(t, {
      permission: { type: 'config', options: { permissions: yamlFixture('permissions.yml') } },
      rpc: { responseTimeout: 3000 },
    }),
};

const failure = (errorTopic, errorEvent, error, more) => ({ success: false, errorTopic, errorEvent, error, ...more });
const denial = (topic, event, name, action) =>
  failure(topic, event, `Message denied. Action "${name}" is not permitted.`, { action });

for (const [name, start] of Object.entries(servers)) {
  test(`against ${name}`, { timeout: 120_000 }, async (t) => {
    const server = await start(t);
    const one = async (item) => (await api(server, item))[0];

    await t.test('records and lists are written, read and deleted', async () => {
      const record = (action) => ({ topic: 'record', action, recordName: 'r' });
      assert.deepEqual(await one(writeItem('r', { a: 1 })), { success: true });
      assert.deepEqual(await one(writeItem('r', null, { path: 'b[1]', version: 2 })), { success: true });
      const data = { a: 1, b: [null, null] };
      assert.deepEqual(await api(server, record('read'), record('head')), [
        { success: true, version: 2, data },
        { success: true, version: 2 },
      ]);
      const late = failure('record', 102, 'Record update failed. Version 2 exists for record "r".', {
        currentVersion: 2,
        currentData: data,
      });
      assert.deepEqual(await one(writeItem('r', {}, { version: 2 })), late);
      assert.deepEqual(await one(record('delete')), { success: true });
      assert.deepEqual(
        await one(record('read')),
        failure('record', 107, 'Record read failed. Record "r" could not be found.'),
      );
      assert.deepEqual(await one({ topic: 'record', action: 'notify', recordNames: ['r'] }), { success: true });
      const early = failure('record', 108, 'Record update failed. Version 0 is not valid for record "new".', {
        currentVersion: 0,
        currentData: { c: 3 },
      });
      assert.deepEqual(await one(writeItem('new', { c: 3 }, { version: 9 })), early);

      await one({ topic: 'list', action: 'write', listName: 'l', data: ['x'] });
      assert.deepEqual(await one({ topic: 'list', action: 'read', listName: 'l' }), {
        success: true,
        version: 1,
        data: ['x'],
      });
    });

    await t.test('events, RPCs and presence reach connected clients', async (t) => {
      const [ann, wire] = [await logIn(t, server, { username: 'ann' }), await Wire.logIn(server, { username: 'bob' })];
      await wire.subscribe('e');
      assert.deepEqual(await one({ topic: 'event', action: 'emit', eventName: 'e', data: [1] }), { success: true });
      assert.equal((await wire.expect('EVENT.EMIT')).data, '[1]');

      const make = (data) => ({ topic: 'rpc', action: 'make', rpcName: 'double', data });
      assert.deepEqual(
        await one(make(1)),
        failure('rpc', 100, 'No provider was available to handle the RPC "double".'),
      );
      ann.rpc.provide('double', (n, response) => (n > 0 ? response.send(2 * n) : response.error('negative')));
      await until('the provider', async () => (await one(make(1))).success);
      assert.deepEqual((await post(server, '/api', { body: [make(2), make(-1)] })).body, {
        result: 'PARTIAL_SUCCESS',
        body: [
          { success: true, data: 4 },
          { success: false, errorTopic: 'rpc', error: 'negative' },
        ],
      });

      assert.deepEqual((await one({ topic: 'presence', action: 'query' })).users, ['ann', 'bob']);
      assert.deepEqual((await one({ topic: 'presence', action: 'query', names: ['ann', 'eve'] })).users, {
        ann: true,
        eve: false,
      });
    });

    await t.test('an RPC that is not accepted, or not answered, times out', async (t) => {
      const { rpc } = await logIn(t, server);
      rpc.provide('slow', ({ accept }, response) =>
        accept === undefined ? response.send() : (response.autoAccept = accept),
      );
      const make = (data) => ({ topic: 'rpc', action: 'make', rpcName: 'slow', data });
      await until('the provider', async () => (await one(make({}))).success);
      assert.deepEqual(await api(server, make({ accept: false }), make({ accept: true })), [
        failure('rpc', 101, 'An error occurred: ACCEPT_TIMEOUT.', { errorParams: 'slow' }),
        failure('rpc', 104, 'The RPC response timeout was exceeded by the provider.'),
      ]);
    });

    await t.test('a request may have thousands of items', async () => {
      const { body } = await post(server, '/api', {
        body: Array(5000).fill({ topic: 'event', action: 'emit', eventName: 'many' }),
      });
      assert.deepEqual([body.result, body.body.length], ['SUCCESS', 5000]);
    });

    await t.test('permissions apply, to the user of authData', async () => {
      const body = [writeItem('profile/ann', { motto: 'hi' })];
      const as = async (username) => (await post(server, '/api', { body, authData: { username } })).body;
      assert.equal((await as('ann')).result, 'SUCCESS');
      assert.deepEqual(await as('bob'), { result: 'FAILURE', body: [denial('record', 115, 'CREATEANDUPDATE', 16)] });
    });

    await t.test('a denial names its action', async () => {
      await one(writeItem('stock/tea', { left: 0 }));
      const emit = (data) => ({ topic: 'event', action: 'emit', eventName: 'news/x', data });
      const make = (data) => ({ topic: 'rpc', action: 'make', rpcName: 'buy/tea', data });
      const deniedEmit = failure('event', 'MESSAGE_DENIED', "Message denied. Action 'emit' is not permitted.", {
        errorAction: 'emit',
      });
      const cases = [
        [emit({ headline: '' }), deniedEmit],
        [emit({}), deniedEmit],
        [readItem('secret/x'), denial('record', 115, 'READ', 3)],
        [{ ...readItem('secret/x'), action: 'head' }, denial('record', 115, 'HEAD', 5)],
        [{ ...readItem('fixed/x'), action: 'delete' }, denial('record', 115, 'DELETE', 9)],
        [writeItem('fixed/x', 1, { path: 'a' }), denial('record', 115, 'CREATEANDPATCH', 17)],
        [make({ count: 1 }), denial('rpc', 107, 'REQUEST', 2)],
        [make(null), failure('rpc', 106, 'An error occurred: MESSAGE_PERMISSION_ERROR.', { errorParams: 'buy/tea' })],
        [{ topic: 'presence', action: 'query' }, denial('presence', 102, 'QUERY_ALL', 2)],
      ];
      for (const [item, result] of cases)
        assert.deepEqual((await post(server, '/api', { body: [item], authData: { username: 'shy' } })).body.body, [
          result,
        ]);
    });

    await t.test('a request that makes no sense is refused whole', async () => {
      const good = writeItem('untouched', {});
      const items = [
        { topic: 'x' },
        7,
        writeItem('r', 7),
        readItem(''),
        { ...readItem('r'), extra: 1 },
        { topic: 'list', action: 'write', listName: 'l', data: [1] },
      ];
      const cases = [
        ['{', 'Failed to parse body of request: '],
        [{}, 'Invalid message: the "body" parameter must exist.\r\n\r\n'],
        [{ body: [] }, 'Invalid message: the "body" parameter must be a non-empty array of Objects.'],
        [{ body: [good], authData: 7 }, 'Invalid message: the "authData" parameter must be an object'],
        [{ body: [good], token: 7 }, 'Invalid message: the "token" parameter must be a non-empty string'],
        [
          { body: [{ topic: 'event', action: 'emit' }] },
          "Failed to parse JIF object at index 0. Reason: property 'eventName' is required for topic 'event'",
        ],
        ...items.map((item) => [{ body: [good, item] }, 'Failed to parse JIF object at index 1.']),
      ];
      for (const [request, start] of cases) {
        const { status, body } = await post(server, '/api', request);
        assert.deepEqual([status, body.slice(0, start.length)], [400, start]);
      }
      const wrongType = await post(server, '/api', { body: [good] }, { 'content-type': 'text/plain' });
      assert.deepEqual(wrongType, {
        status: 415,
        body: 'Invalid "Content-Type" header. Supported media types: "application/json"\r\n\r\n',
      });
      assert.equal((await one(readItem('untouched'))).success, false);
    });

    await t.test('the other routes answer', async () => {
      assert.deepEqual(await post(server, '/api/auth', {}), { status: 200, body: {} });
      const [health, get] = [await fetch(`${server.url}/health-check`), await fetch(`${server.url}/api`)];
      assert.deepEqual([health.status, await health.text(), get.status], [200, '', 400]);
      const headers = {
        origin: 'https://game.example',
        'access-control-request-method': 'POST',
        'access-control-request-headers': 'content-type',
      };
      const preflight = await fetch(`${server.url}/api`, { method: 'OPTIONS', headers });
      assert.deepEqual([preflight.ok, preflight.headers.get('access-control-allow-origin')], [true, '*']);
    });
  });
}
