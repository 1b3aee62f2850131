// Large downloads and uploads whose clients stall, and uploads on a busy core or a full disk.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { callAsOperator, judged, upload } from '../support/api.mjs';
import { cpuTime } from '../support/cpu.mjs';
import { SNAKES, plainLog, withPadding } from '../support/games.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { binary, sqlite, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const MIB = 1 << 20;
const sound = tickseal(['simulate', '--players', '2', '--ticks', '600']).stdout;

const status = (pid, field) => readFileSync(`/proc/${pid}/status`, 'utf8').match(new RegExp(`${field}:\\s+(\\d+)`))[1];
const residentBytes = (server) => status(server.pid, 'VmRSS') * 1024;

/** A request on a connection of its own, from the loopback address that ends in `from`. */
function open(t, server, path, { from = 1, ...options } = {}) {
  const sent = request(`${server.url}/v1/${path}`, { agent: false, localAddress: `127.0.0.${from}`, ...options }).on(
    'error',
    () => {},
  );
  t.after(() => sent.destroy());
  return sent;
}

const responseTo = async (sent) => (await once(sent, 'response'))[0].on('error', () => {});
const download = (t, server, path, encoding, from) =>
  responseTo(open(t, server, path, { from, headers: { 'accept-encoding': encoding } }).end());
const contentOf = async (response) =>
  response.headers['content-encoding'] === 'gzip' ? gunzipSync(await buffer(response)) : buffer(response);

for (const database of ['SQLite', 'PostgreSQL']) {
  test(`downloads from ${database} stream, and unread ones hold little memory and no connection`, async (t) => {
    const postgres = database === 'PostgreSQL' && (await startPostgres(t));
    const server = await startServer(t, { args: postgres ? ['--database-url', postgres.url] : [] });
    const wasm = withPadding(SNAKES, randomBytes(15 * MIB));
    const { module } = await callAsOperator(server, 'games?name=large', { method: 'POST', body: wasm });
    // Gzipped, it still spans several of the chunks in which the database is read.
    const log = plainLog({
      module: '0'.repeat(64),
      ticks: 1500,
      inputs: () => Array.from({ length: 16 }, () => randomBytes(32).toString('hex')),
    });
    const { id } = await upload(server, log, callAsOperator);
    for (const encoding of ['gzip', 'identity'])
      assert.ok(`${await contentOf(await download(t, server, `replays/${id}/log`, encoding))}` === log, encoding);
    // The first versions stored logs as plain text.
    const old = 'f'.repeat(64);
    const text = postgres ? `CAST(repeat('0', ${31 * MIB}) AS BYTEA)` : `zeroblob(${31 * MIB})`;
    const rows = `INSERT INTO replays (id, match_id, uploaded_at, size, report, is_own, is_guest) VALUES ('${old}', '', 0, 0, '{}', FALSE, FALSE); INSERT INTO replay_logs VALUES ('${old}', ${text})`;
    if (postgres) postgres.sql(rows);
    else sqlite(server.dataDir, rows);

    const before = residentBytes(server);
    const unread = [];
    for (let count = 0; count < 23; count++)
      unread.push(
        await download(
          t,
          server,
          count < 15 ? `games/${module}` : `replays/${old}/log`,
          count < 2 ? 'gzip' : 'identity',
        ),
      );
    // Of 473 MiB, the address's share is 32. Each of SQLite's four connections may also have loaded a whole value.
    assert.ok(residentBytes(server) - before < 200 * MIB, `${(residentBytes(server) - before) / MIB} MiB`);
    assert.ok(unread.every(({ statusCode }) => statusCode === 200));

    const refused = await download(t, server, `replays/${old}/log`, 'gzip');
    assert.deepEqual(
      [refused.statusCode, await json(refused)],
      [429, { error: 'this address has too many large requests and downloads under way: let some finish' }],
    );
    assert.ok(`${await contentOf(await download(t, server, `replays/${id}/log`, 'gzip', 2))}` === log);
    if (postgres)
      await until(
        'no transaction to be open',
        () =>
          postgres.sql(
            "SELECT COUNT(*) FROM pg_stat_activity WHERE state = 'idle in transaction' OR wait_event = 'ClientWrite'",
          ) === '0',
      );

    // One whose replay is deleted breaks off, and does not pass for whole.
    await callAsOperator(server, `replays/${old}`, { method: 'DELETE' });
    await assert.rejects(buffer(unread.pop()), /aborted/);
    for (const response of unread.splice(1)) response.destroy();
    assert.ok(wasm.equals(await contentOf(unread[0])));
    assert.equal((await download(t, server, `games/${module}`, 'identity')).statusCode, 200);
  });
}

test('one address may download a whole page of small replays at once', async (t) => {
  const server = await startServer(t);
  const { id } = await upload(server, sound);
  const responses = await Promise.all(
    Array.from({ length: 100 }, () => download(t, server, `replays/${id}/log`, 'gzip')),
  );
  for (const response of responses) assert.ok(`${await contentOf(response)}` === sound);
});

test("stalled uploads take no memory, and keep out only their own address's", async (t) => {
  const server = await startServer(t);
  const before = residentBytes(server);
  const post = (from, length) =>
    open(t, server, 'replays', { from, method: 'POST', headers: { 'content-length': length } });
  const almostAll = Buffer.alloc(32 * MIB - 1, ' ');
  await Promise.all([1, 1].map((from) => new Promise((resolve) => post(from, 32 * MIB).write(almostAll, resolve))));
  const port = `:${server.httpPort.toString(16).toUpperCase().padStart(4, '0')} `;
  const sockets = () =>
    readFileSync('/proc/net/tcp', 'utf8')
      .split('\n')
      .filter((line) => line.includes(port));
  await until('the server to have read them', () => sockets().every((line) => line.includes(' 00000000:00000000 ')));

  const padded = sound + `${' '.repeat(99_999)}\n`.repeat(36);
  assert.equal((await responseTo(post(2, padded.length).end(padded))).statusCode, 200);
  assert.ok(residentBytes(server) - before < 48 * MIB);
  const own = await responseTo(post(1, 3).end('{}\n'));
  assert.deepEqual(
    [own.statusCode, await json(own)],
    [429, { error: 'this address has too many uploads under way: let some finish' }],
  );
});

test('beside a busy loop on its core, the server stores and verifies an upload', async (t) => {
  const core = ['taskset', '--cpu-list', status('self', 'Cpus_allowed_list')];
  const server = await startServer(t, { prefix: core });
  const loop = spawn(core[0], [...core.slice(1), 'sh', '-c', 'ulimit -t 120; while :; do :; done']);
  t.after(() => loop.kill());
  const before = cpuTime(server);
  assert.equal((await judged(server, sound)).verdict, 'verified');
  // The loop also runs while the server waits for the disk and for this test, hence the second.
  const [own, loops] = [cpuTime(server) - before, cpuTime(loop)];
  assert.ok(loops < 4 * own + 100, `the server had ${own}, and the loop ${loops}`);
});

test('a full disk is named at the start, and gives an upload 507', async (t) => {
  const first = await startServer(t);
  await first.stop();
  const disk = tempDir();
  const onDisk = (setUp) => [
    'unshare',
    '--map-root-user',
    '--mount',
    'sh',
    '-c',
    `mount -t tmpfs -o size=4m tmpfs "$0" && ${setUp}; exec "$@"`,
    disk,
  ];
  const fill = 'cat /dev/zero >"$0/ballast" 2>/dev/null';
  const dataDir = join(disk, 'data');
  for (const setUp of [fill, `cp -a ${first.dataDir} "$0/data" && ${fill}`]) {
    const [program, ...args] = [
      ...onDisk(setUp),
      binary,
      'serve',
      '--http-port',
      '0',
      '--turn-port',
      '0',
      '--data-dir',
      dataDir,
    ];
    const { stderr } = spawnSync(program, args, { encoding: 'utf8', timeout: 60_000 });
    assert.match(stderr, /the disk is full: make room for the data folder/);
  }

  const server = await startServer(t, { dataDir, prefix: onDisk('true') });
  const ballast = `/proc/${server.pid}/root${disk}/ballast`;
  assert.throws(() => writeFileSync(ballast, Buffer.alloc(5 * MIB)), /ENOSPC/);
  const full = { status: 507, error: "the server's disk is full: try again later" };
  const small = sound.slice(0, 4000);
  assert.deepEqual(await upload(server, small), full);
  // Now there is room to receive it, but not to store it.
  truncateSync(ballast, statSync(ballast).size - 4096);
  assert.deepEqual(await upload(server, small), full);
  truncateSync(ballast);
  assert.equal((await upload(server, small)).status, 200);
});
