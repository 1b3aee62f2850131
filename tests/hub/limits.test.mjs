// Each limit refuses clearly, and bad input costs nobody but its sender.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, clients, logIn, post, readItem, writeItem } from './support/clients.mjs';
import { seeded } from './support/random.mjs';
import { decode, encode, Wire } from './support/wire.mjs';

const text = (bytes) => JSON.stringify('x'.repeat(bytes));

test('connections are counted in all and for each address', async (t) => {
  const server = await startServer(t, { args: ['--max-connections', '3', '--max-connections-per-address', '2'] });
  const from = (localAddress) => Wire.logIn(server, {}, { localAddress });
  const first = await from('127.0.0.1');
  await Wire.open(`${server.url}/v1/matchbox/room`);
  await assert.rejects(from('127.0.0.1'), /429/);
  await from('127.0.0.2');
  await assert.rejects(from('127.0.0.3'), /503/);
  assert.match((await post(server, '/api', { body: [readItem('r')] })).body, /limit of connections/);
  first.socket.close();
  await until('a place to come free', () => from('127.0.0.1').catch(() => false));
});

test('an address is taken from a proxy’s header only if the proxy is trusted', async (t) => {
  const server = await startServer(t, { args: ['--max-connections-per-address', '1', '--trusted-proxy', '127.0.0.2'] });
  const via = (localAddress, client) =>
    Wire.logIn(server, {}, { localAddress, headers: { 'x-forwarded-for': client } });
  await via('127.0.0.1', '127.1.0.1');
  await assert.rejects(via('127.0.0.1', '127.1.0.2'), /429/);
  await via('127.0.0.2', '127.1.0.1');
  await via('127.0.0.2', '127.1.0.2');
  await assert.rejects(via('127.0.0.2', '127.1.0.2'), /429/);
});

test('a burst loses nothing, and a flood is closed', async (t) => {
  const server = await startServer(t, { args: ['--max-messages-per-second', '20'] });
  const [listener, bursty, flooder] = await Promise.all([0, 1, 2].map(() => Wire.logIn(server)));
  await listener.subscribe('e');
  for (let n = 0; n < 10_000; n++) flooder.send('EVENT.EMIT', { name: 'other' });
  for (let n = 0; n < 60; n++) bursty.send('EVENT.EMIT', { name: 'e', data: `${n}` });
  for (let n = 0; n < 60; n++) assert.equal((await listener.expect('EVENT.EMIT')).data, `${n}`);
  assert.equal((await api(server, ...Array(1000).fill(readItem('r')))).length, 1000);
  assert.equal((await post(server, '/api', { body: [readItem('r')] })).status, 429);
  assert.deepEqual(await flooder.closed, { code: 1008, reason: 'Over the limit of messages a second.' });
  await bursty.ping();
});

test('sizes and counts hold, with their reasons', async (t) => {
  const limits = {
    'message-size': '4KiB',
    subscriptions: '2',
    'record-size': '1KiB',
    records: '3',
    'record-storage': '1500',
  };
  const server = await startServer(t, {
    args: Object.entries(limits).flatMap(([name, value]) => [`--max-${name}`, value]),
  });
  const write = async (name, bytes) => (await api(server, writeItem(name, ['x'.repeat(bytes)])))[0].error;
  assert.match(await write('a', 1100), /over the size limit/);
  assert.equal(await write('a', 900), undefined);
  assert.match(await write('b', 900), /storage for records is full/);
  assert.deepEqual([await write('b', 1), await write('c', 1)], [undefined, undefined]);
  assert.match(await write('d', 1), /limit of records/);
  assert.equal((await post(server, '/api', { body: [writeItem('a', ['x'.repeat(5000)])] })).status, 413);

  for (const client of clients) {
    const { record } = await logIn(t, server, {}, {}, client);
    assert.equal(await new Promise((resolve) => record.getRecord('d').on('error', resolve)), 'MESSAGE_DENIED');
  }

  const wire = await Wire.logIn(server);
  await wire.subscribe('a', 'b');
  assert.match(
    (await wire.ask('EVENT.SUBSCRIBE', { names: ['c'], correlationId: '1' }, 'EVENT.MESSAGE_DENIED')).data,
    /limit of subscriptions/,
  );
  wire.send('EVENT.EMIT', { name: 'a', data: text(5000) });
  assert.deepEqual(await wire.closed, { code: 1009, reason: 'The message is over the size limit.' });
});

test('with allowed origins, other sites are refused', async (t) => {
  const server = await startServer(t, { args: ['--allow-origin', 'https://game.example'] });
  for (const origin of [undefined, 'https://game.example', server.url]) await Wire.logIn(server, {}, { origin });
  for (const origin of ['https://evil.example', 'http://game.example', 'null']) {
    await assert.rejects(Wire.logIn(server, {}, { origin }), /403/);
    await assert.rejects(Wire.open(`${server.url}/v1/matchbox/room`, { origin }), /403/);
    assert.equal((await post(server, '/api', { body: [readItem('r')] }, { origin })).status, 403);
  }
  await Wire.logIn({ hubUrl: `${(await startServer(t)).hubUrl}?any=query` }, {}, { origin: 'https://other.example' });
});

test('a reader that stops reading is closed, and nobody else notices', async (t) => {
  const server = await startServer(t);
  const [stuck, reader, writer] = await Promise.all(
    ['stuck', 'reader', 'writer'].map((username) => Wire.logIn(server, { username })),
  );
  await Promise.all([stuck.subscribe('e'), reader.subscribe('e')]);
  stuck.socket.pause();
  const isOnline = async () =>
    JSON.parse(
      (await writer.ask('PRESENCE.QUERY', { names: ['stuck'], correlationId: '0' }, 'PRESENCE.QUERY_RESPONSE')).data,
    ).stuck;
  const data = text(500_000);
  let sent = 0;
  for (; await isOnline(); sent++) {
    assert.ok(sent < 200, 'it is still connected after 100 MB');
    writer.send('EVENT.EMIT', { name: 'e', data });
    assert.equal((await reader.expect('EVENT.EMIT')).data, data);
  }
  assert.ok(sent >= 16, 'it was closed before its 8 MiB');
  stuck.socket.terminate();
});

test('a client that asks for more than that bound at once gets all of it', async (t) => {
  const server = await startServer(t);
  const names = Array.from({ length: 40 }, (_, n) => `big/${n}`);
  for (const name of names) await api(server, writeItem(name, ['x'.repeat(900_000)]));
  const [opener, reader] = [await logIn(t, server), await logIn(t, server)];
  const opened = await Promise.all(names.map((name) => opener.record.getRecord(name).whenReady()));
  const read = await Promise.all(names.map((name) => reader.record.snapshot(name)));
  assert.ok([...opened.map((record) => record.get()), ...read].every(([value]) => value.length === 900_000));
  assert.match((await api(server, ...names.map(readItem))).at(-1).error, /too large/);
});

test('bad frames end their own connection and change no record', async (t) => {
  const server = await startServer(t, { args: ['--no-rate-limits'] });
  const watcher = await Wire.logIn(server);
  await watcher.openRecord('r');
  const update = { name: 'r', version: 1, data: '{"a":1}' };

  const early = await Wire.open(server.hubUrl);
  await early.ask('RECORD.UPDATE', update, 'CONNECTION.INVALID_MESSAGE');
  early.socket.send(Buffer.from([0xff, 0xff]));
  assert.equal((await early.closed).code, 1007);

  const unusable = await Wire.open(server.hubUrl);
  await unusable.ask('CONNECTION.CHALLENGE', {}, 'CONNECTION.ACCEPT');
  await unusable.ask('AUTH.REQUEST', { data: '"ann"' }, 'AUTH.INVALID_MESSAGE_DATA');
  assert.equal((await unusable.closed).code, 1008);

  for (const [code, ...frame] of [
    [1003, 'text'],
    [1002, encode('RECORD.UPDATE', update), { mask: false }],
  ]) {
    const wire = await Wire.logIn(server);
    wire.socket.send(...frame);
    assert.equal((await wire.closed).code, code);
  }

  const wire = await Wire.logIn(server);
  const whole = encode('RECORD.UPDATE', update);
  for (let length = 0; length < whole.length; length++) {
    wire.socket.send(whole.subarray(0, length));
    assert.match(decode(await wire.nextBytes()).kind, /^PARSER\./);
  }
  await wire.ask('RECORD.UPDATE', { ...update, data: '{"a":' }, 'RECORD.INVALID_MESSAGE_DATA');
  await wire.ask('RECORD.UPDATE', { ...update, version: 5 }, 'RECORD.INVALID_VERSION');
  await wire.ask('RECORD.UPDATE', { ...update, name: 'r'.repeat(513) }, 'RECORD.MESSAGE_DENIED');

  const { below } = seeded('noise');
  for (let n = 0; n < 2000; n++) {
    const noise = Buffer.from(
      encode('RECORD.CREATEANDPATCH', { name: 'other', version: -1, path: 'a[1].b', data: '[1]' }),
    );
    noise[below(noise.length)] = below(256);
    wire.socket.send(noise);
  }
  wire.socket.close();
  await wire.closed;
  await watcher.ping();
  assert.deepEqual(await api(server, readItem('r')), [{ success: true, version: 0, data: {} }]);
  assert.equal(await server.stop(), 0);
  assert.equal((await watcher.closed).code, 1001);
  assert.doesNotMatch(server.output(), /panicked/);
});
