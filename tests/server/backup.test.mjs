// `tickseal backup` and `tickseal restore`.

import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { addGame, SNAKES } from '../support/games.mjs';
import { binary, sqlite, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const getJson = async (server, path) => (await fetch(server.url + path)).json();

async function records(server, items) {
  const body = JSON.stringify({ body: items.map((item) => ({ topic: 'record', ...item })) });
  return (
    await (
      await fetch(`${server.url}/api`, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
    ).json()
  ).body;
}

function succeed(args, options) {
  const { status, stdout, stderr } = tickseal(args, options);
  assert.equal(status, 0, `${stderr}`);
  return stdout;
}

test('a backup made under writes restores records, replays, keys, modules and secrets', async (t) => {
  const server = await startServer(t, { args: ['--no-rate-limits'] });
  const [replay, archive, restored] = ['match.jsonl', 'backup.tar.gz', 'data'].map((name) => join(tempDir(), name));
  succeed(['simulate', '--players', '2', '--ticks', '60', '--out', replay]);
  const { id } = await (await fetch(`${server.url}/v1/replays`, { method: 'POST', body: readFileSync(replay) })).json();
  const module = addGame(server.dataDir, SNAKES);
  succeed(['keys', 'rotate'], { env: { TICKSEAL_DATA_DIR: server.dataDir } });
  mkdirSync(join(server.dataDir, 'notes'));
  writeFileSync(join(server.dataDir, 'notes/mine'), 'kept too');

  let [written, isDone] = [0, false];
  const writing = (async () => {
    for (; !isDone; written++)
      assert.ok(
        (await records(server, [{ action: 'write', recordName: `r/${written}`, data: { written } }]))[0].success,
      );
  })();
  await until('some records', () => written > 5);
  const acknowledged = written;
  await promisify(execFile)(binary, ['backup', archive], { env: { TICKSEAL_DATA_DIR: server.dataDir } });
  isDone = true;
  await writing;
  assert.equal(statSync(archive).mode & 0o077, 0);
  assert.deepEqual(readdirSync(join(archive, '..')), ['backup.tar.gz']);

  succeed(['restore', archive, '--data-dir', restored]);
  for (const name of ['.', ...readdirSync(restored, { recursive: true })])
    assert.equal(statSync(join(restored, name)).mode & 0o077, 0, name);
  for (const name of ['turn-secret', 'operator-token', 'notes/mine'])
    assert.deepEqual(readFileSync(join(restored, name)), readFileSync(join(server.dataDir, name)));
  const copy = await startServer(t, { dataDir: restored, args: ['--no-rate-limits'] });
  const keys = (dataDir) => succeed(['keys', 'list', '--data-dir', dataDir]);
  assert.equal(keys(restored), keys(server.dataDir));
  assert.equal((await getJson(copy, '/v1/keys')).keys.length, 2);
  assert.deepEqual(
    Buffer.from(await (await fetch(`${copy.url}/v1/games/${module}`)).arrayBuffer()),
    readFileSync(SNAKES),
  );
  await until('the verdict', async () => (await getJson(copy, `/v1/replays/${id}`)).verdict === 'verified');
  for (let index = 0; index < acknowledged; index++) {
    assert.deepEqual((await records(copy, [{ action: 'read', recordName: `r/${index}` }]))[0].data, { written: index });
  }
});

test('a backup goes through pipes, finds its folder in the file of settings, and migrates nothing', async (t) => {
  const server = await startServer(t);
  await server.stop('SIGKILL');
  const [config, restored] = ['tickseal.toml', 'data'].map((name) => join(tempDir(), name));
  writeFileSync(config, `data-dir = "${server.dataDir}"\nmax-rooms = 5`);
  const input = succeed(['backup', '-', '--config', config], { encoding: 'buffer' });
  succeed(['restore', '-', '--data-dir', restored], { input });
  assert.deepEqual(
    readdirSync(restored),
    readdirSync(server.dataDir).filter((name) => name !== 'module-cache'),
  );

  sqlite(server.dataDir, 'UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1');
  const newer = succeed(['backup', '-', '--config', config], { encoding: 'buffer' });
  assert.match(tickseal(['restore', '-', '--data-dir', tempDir()], { input: newer }).stderr, /from a newer tickseal/);
});

test('nothing is overwritten, and a damaged backup restores nothing', async (t) => {
  const server = await startServer(t);
  const [archive, absent] = ['backup.tar.gz', 'absent'].map((name) => join(tempDir(), name));
  const refusal = (args, options) => {
    const { status, stderr } = tickseal(args, options);
    assert.equal(status, 1);
    return stderr;
  };
  succeed(['backup', archive, '--data-dir', server.dataDir]);
  assert.match(refusal(['backup', archive, '--data-dir', server.dataDir]), /exists: choose another name/);
  assert.match(refusal(['backup', join(server.dataDir, 'copy'), '--data-dir', server.dataDir]), /in the data folder/);
  assert.match(refusal(['backup', 'copy', '--data-dir', absent]), /cannot read .*tickseal\.db.*--data-dir/);
  assert.ok(!existsSync(absent));
  assert.match(refusal(['restore', archive, '--data-dir', server.dataDir]), /another tickseal is running/);
  await server.stop();
  assert.match(refusal(['restore', archive, '--data-dir', server.dataDir]), /is not empty/);

  const whole = readFileSync(archive);
  const flipped = Buffer.from(whole);
  flipped[whole.length - 6] ^= 1;
  const other = tempDir();
  writeFileSync(join(other, 'tickseal.db'), 'this is something else\n'.repeat(99));
  writeFileSync(join(other, 'note'), '');
  symlinkSync('note', join(other, 'link'));
  const tar = (...args) => execFileSync('tar', ['-cz', '-C', other, ...args]);
  const cases = [
    [whole.subarray(0, whole.length >> 1), /cut short/],
    [flipped, /damaged/],
    [Buffer.from('plain text'), /no backup of tickseal's/],
    [tar('note'), /has no tickseal\.db/],
    [tar('tickseal.db'), /not a database/],
    [tar('link'), /no backup holds "link"/],
    [tar('--absolute-names', '--transform', 's,^,../,', 'note'), /no backup holds "..\/note"/],
  ];
  for (const [input, message] of cases) {
    assert.match(refusal(['restore', '-', '--data-dir', absent], { input }), message);
    assert.deepEqual(readdirSync(absent), ['serve.lock']);
  }
  succeed(['restore', archive, '--data-dir', absent]);
});
