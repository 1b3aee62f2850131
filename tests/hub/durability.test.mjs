// What reaches the disk, what survives, and what happens when the disk is full.
// KILLS=N kills the server more often.

import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, logIn, readItem, writeItem } from './support/clients.mjs';
import { seeded } from './support/random.mjs';
import { Wire } from './support/wire.mjs';

/** Whether any file of the database holds this text. */
async function isOnDisk({ dataDir }, text) {
  const files = (await readdir(dataDir, { withFileTypes: true })).filter((entry) => entry.isFile());
  return files.some(({ name }) => readFileSync(join(dataDir, name)).includes(text));
}

test('repeated kill -9 under load loses no acknowledged write', async (t) => {
  const { below } = seeded('kills');
  const [dataDir, kills] = [join(tempDir(), 'data'), Number(process.env.KILLS ?? 10)];
  /** For each record, the highest count that was acknowledged. */
  const promised = new Map();
  let count = 0;
  for (let round = 0; round <= kills; round++) {
    const server = await startServer(t, { dataDir, args: ['--no-rate-limits'] });
    const names = [...promised.keys()];
    for (let start = 0; start < names.length; start += 1000) {
      const batch = names.slice(start, start + 1000);
      const stored = await api(server, ...batch.map(readItem));
      assert.deepEqual(
        batch.filter((name, place) => !(stored[place].data?.count >= promised.get(name))),
        [],
      );
    }
    if (round === kills) break;

    let left = 100 + below(400);
    const write = async (wire, writer) => {
      // Half go to records of their own, so that no later write can hide a lost one.
      const send = () => {
        const name = ++count % 2 ? `shared/${writer}` : `own/${count}`;
        wire.send('RECORD.CREATEANDUPDATE', {
          name,
          version: -1,
          data: JSON.stringify({ count }),
          isWriteAck: true,
          correlationId: `${count}`,
        });
      };
      for (let ahead = 0; ahead < 4; ahead++) send();
      for (;;) {
        const { name, correlationId } = await wire.expect('RECORD.WRITE_ACKNOWLEDGEMENT');
        promised.set(name, Number(correlationId));
        if (--left === 0) server.stop('SIGKILL');
        send();
      }
    };
    const wires = await Promise.all(Array.from({ length: 8 }, () => Wire.logIn(server)));
    await Promise.all(wires.map((wire, writer) => assert.rejects(write(wire, writer), /closed/)));
    await server.stop('SIGKILL');
  }
  assert.ok(promised.size > 40 * kills);
});

test('a write that asked for no acknowledgement is saved by itself, and at a stop', async (t) => {
  const first = await startServer(t);
  const write = async (server, name) => {
    const wire = await Wire.logIn(server);
    wire.send('RECORD.CREATEANDUPDATE', { name, version: -1, data: `["${name} marker"]` });
    await wire.ping();
  };
  await write(first, 'waited');
  await until('the write to reach the disk', () => isOnDisk(first, 'waited marker'));
  await write(first, 'stopped');
  assert.equal(await first.stop(), 0);
  const results = await api(await startServer(t, { dataDir: first.dataDir }), readItem('waited'), readItem('stopped'));
  assert.deepEqual(
    results.map(({ data }) => data),
    [['waited marker'], ['stopped marker']],
  );
});

test('a client keeps its records through a restart of the server', async (t) => {
  const first = await startServer(t);
  const record = await (
    await logIn(t, first, {}, { maxReconnectAttempts: Infinity, maxReconnectInterval: 200 })
  ).record
    .getRecord('r')
    .whenReady();
  await record.setWithAck({ a: 1 });
  await first.stop('SIGKILL');
  const second = await startServer(t, { dataDir: first.dataDir, httpPort: first.httpPort });
  await api(second, writeItem('r', 2, { path: 'b' }));
  await until('the client to catch up', () => record.get('b'));
  assert.deepEqual(record.get(), { a: 1, b: 2 });
});

test('records expire, or stay off the disk, by their names', async (t) => {
  const first = await startServer(t, { args: ['--memory-records', 'cursor/*'] });
  const names = ['cursor/1', 'lobby/old', 'lobby/kept/1', 'scores'];
  await api(first, ...names.map((name) => writeItem(name, [`${name} marker`])));
  assert.deepEqual((await api(first, readItem('cursor/1')))[0].data, ['cursor/1 marker']);
  await first.stop();
  assert.deepEqual([await isOnDisk(first, 'cursor/1 marker'), await isOnDisk(first, 'scores marker')], [false, true]);

  const args = ['--record-lifetime', 'lobby/*=1s,lobby/kept/*=1h', '--max-records', '4'];
  const second = await startServer(t, { dataDir: first.dataDir, args });
  const wire = await Wire.logIn(second);
  await wire.openRecord('lobby/new');
  assert.equal((await wire.expect('RECORD.DELETED')).name, 'lobby/new');
  assert.deepEqual(
    (await api(second, ...names.map(readItem))).map(({ success }) => success),
    [false, false, true, true],
  );
  const room = await api(second, ...['a', 'b', 'c'].map((name) => writeItem(name, {})));
  assert.deepEqual(
    room.map(({ success }) => success),
    [true, true, false],
  );
});

test('a full disk refuses writes clearly, and recovers', async (t) => {
  const disk = tempDir();
  const prefix = [
    'unshare',
    '--map-root-user',
    '--mount',
    'sh',
    '-c',
    'mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"',
    disk,
  ];
  const server = await startServer(t, { dataDir: join(disk, 'data'), prefix });
  const [ann, listener] = [await logIn(t, server), await Wire.logIn(server)];
  await listener.subscribe('e');
  const record = await ann.record.getRecord('r').whenReady();
  await record.setWithAck({ before: true });

  const ballast = `/proc/${server.pid}/root${disk}/ballast`;
  assert.throws(() => writeFileSync(ballast, Buffer.alloc(9 << 20)), /ENOSPC/);
  assert.match((await api(server, writeItem('first', ['x'.repeat(100_000)])))[0].error, /could not be saved/);
  assert.match((await api(server, writeItem('second', [])))[0].error, /cannot save records/);
  await assert.rejects(record.setWithAck('during', true), /RECORD_UPDATE_ERROR/);
  assert.deepEqual((await api(server, readItem('r')))[0].data, { before: true });
  ann.event.emit('e', 1);
  await listener.expect('EVENT.EMIT');

  rmSync(ballast);
  await until('writes to be taken again', async () => (await api(server, writeItem('third', [])))[0].success);
  // The client counted its refused write, so its next is refused too, and then it is put right.
  await assert.rejects(record.setWithAck('next', true), /INVALID_VERSION/);
  await until('the client to be put right', () => !record.get('during'));
  await record.setWithAck('after', true);
  const stored = await api(server, readItem('r'), readItem('second'));
  assert.deepEqual(
    stored.map(({ data }) => data),
    [{ before: true, after: true }, undefined],
  );
  assert.equal(server.output().match(/check the disk/g).length, 1);
});
