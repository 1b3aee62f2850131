// One address can neither keep the others waiting nor take their memory, and is told why it is refused.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { metrics } from '../support/operator.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, post, readItem, writeItem } from './support/clients.mjs';
import { decode, Wire } from './support/wire.mjs';

const BYSTANDER = { localAddress: '127.0.0.2' };

const range = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const logInMany = (server, count) => Promise.all(range(count, () => Wire.logIn(server)));
const next = async (wire) => decode(await wire.nextBytes());
const acked = { version: -1, isWriteAck: true, correlationId: '1' };

/** Reads up to the first message of this kind, and gives those before it. */
async function readUpTo(wire, kind) {
  const earlier = [];
  for (let message; (message = await next(wire)).kind !== kind;) earlier.push(message);
  return earlier;
}

/** All that the server answers to a message. */
function answers(wire, kind, fields) {
  wire.send(kind, fields);
  wire.send('CONNECTION.PING');
  return readUpTo(wire, 'CONNECTION.PONG');
}

test('64 deep patches to a large record read it once', { timeout: 60_000 }, async (t) => {
  const server = await startServer(t);
  const wire = await Wire.logIn(server);
  const data = `${'{"a":'.repeat(62)}{"big":[${'0,'.repeat(490_000)}0]}${'}'.repeat(62)}`;
  await wire.ask('RECORD.CREATEANDUPDATE', { name: 'deep', data, ...acked }, 'RECORD.WRITE_ACKNOWLEDGEMENT');
  const patches = range(64, (n) => ({ path: `${'a.'.repeat(62)}k${n}`, data: n }));
  // deepstream's codec has no name for PATCH_MULTI.
  await wire.ask(
    'RECORD.PATCH',
    { action: 35, name: 'deep', data: JSON.stringify(patches), ...acked },
    'RECORD.WRITE_ACKNOWLEDGEMENT',
  );
  let [{ data: innermost }] = await api(server, readItem('deep'));
  while (innermost.a) innermost = innermost.a;
  assert.deepEqual([innermost.big.length, innermost.k0, innermost.k63], [490_001, 0, 63]);
});

test('a burst of patches lets others in between', async (t) => {
  const server = await startServer(t, { env: { TOKIO_WORKER_THREADS: '1' } });
  const [writer, bystander] = [await Wire.logIn(server), await Wire.logIn(server, {}, BYSTANDER)];
  await api(server, writeItem('flat', Object.fromEntries(range(8000, (n) => [`key${n}`, 0]))));
  await writer.openRecord('flat');
  const versions = new Set();
  // They arrive as one piece.
  writer.socket._socket.cork();
  for (let n = 0; n < 100; n++) writer.send('RECORD.PATCH', { name: 'flat', version: -1, path: 'a', data: '1' });
  writer.socket._socket.uncork();
  while (!versions.has(101))
    versions.add((await bystander.ask('RECORD.HEAD', { name: 'flat' }, 'RECORD.HEAD_RESPONSE')).version);
  assert.ok(versions.size > 10, `the bystander was answered only at versions ${[...versions]}`);
});

test('a rule that reads a large record for each of many names lets others in between', async (t) => {
  const permissions = join(tempDir(), 'permissions.json');
  const record = { '*': { create: true, write: true, read: 'oldData.isPublic === true' } };
  writeFileSync(permissions, JSON.stringify({ record, event: { '*': {} }, rpc: { '*': {} }, presence: { '*': {} } }));
  const server = await startServer(t, {
    args: ['--permissions-file', permissions],
    env: { TOKIO_WORKER_THREADS: '1' },
  });
  const [reader, bystander] = [await Wire.logIn(server), await Wire.logIn(server, {}, BYSTANDER)];
  await api(server, writeItem('big', { isPublic: true, items: range(150_000, () => 0) }), writeItem('private', {}));
  await reader.openRecord('big');
  let [replies, pings] = [null, 0];
  answers(reader, 'RECORD.SUBSCRIBEANDHEAD', {
    names: [...range(200, () => 'big'), 'private', 'big'],
    correlationId: '1',
  }).then((all) => (replies = all));
  for (; !replies; pings++) await bystander.ping();
  assert.ok(pings > 20, `the bystander was answered only ${pings} times`);
  assert.deepEqual(
    replies.filter(({ isError }) => isError).map(({ kind, name }) => [kind, name]),
    [['RECORD.MESSAGE_DENIED', 'private']],
  );
});

test('an address has a share of the subscriptions, the unanswered RPCs and the record memory', async (t) => {
  const server = await startServer(t, { args: ['--max-record-memory', '8MiB'] });
  const [wires, bystander] = [await logInMany(server, 12), await Wire.logIn(server, {}, BYSTANDER)];
  const reasons = (messages) => new Set(messages.filter(({ isError }) => isError).map(({ data }) => JSON.parse(data)));
  const fromAll = async (kind, fields) =>
    (await Promise.all(wires.map((wire, n) => answers(wire, kind, fields(n))))).flat();

  const data = JSON.stringify(['x'.repeat(900_000)]);
  for (const [n, wire] of wires.entries()) await wire.openRecord(`big/${n}`);
  const writes = await fromAll('RECORD.UPDATE', (n) => ({ name: `big/${n}`, version: 1, data }));
  assert.deepEqual(reasons(writes), new Set(['Your address is at its limit of memory for records.']));
  await bystander.openRecord('own');
  await bystander.ask('RECORD.UPDATE', { name: 'own', data, ...acked }, 'RECORD.WRITE_ACKNOWLEDGEMENT');

  const batch = (n) => ({ names: range(2000, (k) => `${n}/${k}/`.padEnd(500, 'x')), correlationId: '1' });
  const subscribed = [...(await fromAll('EVENT.SUBSCRIBE', batch)), ...(await fromAll('RPC.PROVIDE', batch))];
  assert.deepEqual(reasons(subscribed), new Set(['Your address is at its limit of subscriptions.']));
  await bystander.subscribe('e'.repeat(500));

  await bystander.ask('RPC.PROVIDE', { names: ['slow'], correlationId: '1' }, 'RPC.PROVIDE');
  bystander.onMessage = (bytes) =>
    bystander.send('RPC.ACCEPT', { name: 'slow', correlationId: decode(bytes).correlationId });
  const calls = [];
  for (const wire of wires)
    calls.push(...(await answers(wire, 'RPC.REQUEST', { name: 'slow', correlationId: '1', data })));
  assert.deepEqual(reasons(calls), new Set(['Your address has too many unanswered requests.']));

  for (const wire of wires) wire.socket.close();
  const again = await Wire.logIn(server);
  await until(
    'the share to come back',
    async () => reasons(await answers(again, 'EVENT.SUBSCRIBE', batch(again.socket._socket.bytesRead))).size === 0,
  );
});

test('a large batch is handled in parts, and acknowledged once, at its end', async (t) => {
  const server = await startServer(t);
  const [wire, listener] = await logInMany(server, 2);
  const names = range(2500, (n) => `n/${n}`);
  for (const kind of [
    'EVENT.SUBSCRIBE',
    'RPC.PROVIDE',
    'RPC.UNPROVIDE',
    'PRESENCE.SUBSCRIBE',
    'PRESENCE.UNSUBSCRIBE',
    'RECORD.NOTIFY',
  ]) {
    assert.deepEqual(
      (await answers(wire, kind, { names, correlationId: '1' })).map((message) => [message.kind, message.isAck]),
      [[kind, true]],
    );
  }
  const found = (messages) =>
    messages
      .filter(({ kind }) => kind === 'EVENT.SUBSCRIPTION_FOR_PATTERN_FOUND')
      .map(({ subscription }) => subscription);
  for (let round = 0; round < 2; round++) {
    assert.deepEqual(new Set(found(await answers(listener, 'EVENT.LISTEN', { name: '^n/' }))), new Set(names));
    for (const subscription of round === 0 ? names.slice(0, 1500) : [])
      listener.send('EVENT.LISTEN_ACCEPT', { name: '^n/', subscription });
    await answers(listener, 'EVENT.UNLISTEN', { name: '^n/' });
  }
  const query = await wire.ask(
    'PRESENCE.QUERY',
    { names: range(20_000, String), correlationId: '1' },
    'PRESENCE.QUERY_RESPONSE',
  );
  assert.equal(Object.keys(JSON.parse(query.data)).length, 20_000);
  const refusal = await wire.ask(
    'EVENT.SUBSCRIBE',
    { names: range(70_000, () => 'a'), correlationId: '1' },
    'EVENT.MESSAGE_DENIED',
  );
  assert.match(refusal.data, /too many names/);
});

test('unfinished messages and unread answers of one address are bounded', { timeout: 120_000 }, async (t) => {
  const server = await startServer(t);
  const data = JSON.stringify(['x'.repeat(1_000_000)]);
  const bystander = await Wire.logIn(server, {}, BYSTANDER);
  await bystander.ask('RECORD.CREATEANDUPDATE', { name: 'big', data, ...acked }, 'RECORD.WRITE_ACKNOWLEDGEMENT');

  const senders = await Promise.all(range(12, () => Wire.logIn(server, {}, { localAddress: '127.0.0.3' })));
  for (const { socket } of senders) socket.send(Buffer.alloc(100_000), { fin: false });

  const readers = await Promise.all(range(12, (n) => Wire.logIn(server, { username: `reader${n}` })));
  for (const [n, reader] of readers.entries()) {
    await reader.subscribe(`e${n}`);
    reader.socket.pause();
  }
  const online = async () =>
    (await bystander.ask('PRESENCE.QUERY_ALL', { correlationId: '0' }, 'PRESENCE.QUERY_ALL_RESPONSE')).names;
  // Each stays under its own bound of 8 MiB.
  for (let n = 0; n < 12 * 8; n++) {
    bystander.send('EVENT.EMIT', { name: `e${n % 12}`, data });
    await bystander.ping();
  }
  assert.ok((await online()).filter((name) => name.startsWith('reader')).length < 12, 'every stalled reader was kept');
  assert.equal((await bystander.ask('RECORD.READ', { name: 'big' }, 'RECORD.READ_RESPONSE')).data, data);

  const reason = 'Your address is at its limit of memory for incoming messages.';
  assert.deepEqual(await Promise.race(senders.map(({ closed }) => closed)), { code: 1013, reason });
  for (const { socket } of [...readers, ...senders]) socket.terminate();
});

test('HTTP bodies that state no length wait for room', async (t) => {
  const server = await startServer(t);
  const body = JSON.stringify({
    body: [{ topic: 'event', action: 'emit', eventName: 'e', data: 'x'.repeat(900_000) }],
  });
  const requests = range(12, () =>
    request(`${server.url}/api`, { method: 'POST', agent: false, headers: { 'content-type': 'application/json' } }),
  );
  const statuses = Promise.all(requests.map(async (sent) => (await once(sent, 'response'))[0].resume().statusCode));
  for (const sent of requests) sent.write(body.slice(0, -1));
  await (await Wire.logIn(server)).ping();
  for (const sent of requests) sent.end(body.slice(-1));
  assert.deepEqual(new Set(await statuses), new Set([200]));
});

test('the answers to HTTP requests count as unread messages', async (t) => {
  const server = await startServer(t, { args: ['--max-client-memory', '32MiB'] });
  await api(server, writeItem('big', ['x'.repeat(1_000_000)]));
  const provider = await Wire.logIn(server, {}, BYSTANDER);
  await provider.ask('RPC.PROVIDE', { names: ['wait'], correlationId: '1' }, 'RPC.PROVIDE');
  const reads = range(5, () => readItem('big'));
  const first = post(server, '/api', { body: [...reads, { topic: 'rpc', action: 'make', rpcName: 'wait' }] });
  const { correlationId } = await provider.expect('RPC.REQUEST');
  provider.send('RPC.ACCEPT', { name: 'wait', correlationId });
  assert.match((await api(server, ...reads)).at(-1).error, /Your address is at its limit of memory/);
  provider.send('RPC.RESPONSE', { name: 'wait', correlationId, data: '1' });
  assert.equal((await first).body.result, 'SUCCESS');
  assert.ok((await api(server, ...reads)).every(({ success }) => success));
});

test('a write past a bound is told which, and the records are counted after a restart', async (t) => {
  const server = await startServer(t);
  const wire = await Wire.logIn(server);
  await api(server, writeItem('r', {}), writeItem('s', {}));
  for (const [fields, reason] of [
    [{ path: 'a[10001]', data: '1' }, /from 0 to 10,000/],
    [{ path: 'a.'.repeat(65), data: '1' }, /more than 64 levels/],
    [{ path: 'a', data: `${'['.repeat(64)}${']'.repeat(64)}` }, /more than 64 levels/],
    [{ action: 35, data: JSON.stringify(range(65, (n) => ({ path: `k${n}`, data: n }))) }, /1 to 64 paths/],
    [
      { action: 35, data: JSON.stringify(range(64, (n) => ({ path: `k${n}[9999][9999]`, data: n }))) },
      /too many array items/,
    ],
  ]) {
    assert.match(
      (await wire.ask('RECORD.PATCH', { name: 'r', version: -1, ...fields }, 'RECORD.INVALID_MESSAGE_DATA')).data,
      reason,
    );
  }
  await server.stop();
  const restarted = await startServer(t, { dataDir: server.dataDir });
  await until('the records to be counted', async () => (await metrics(restarted)).tickseal_hub_records === 2);
});
