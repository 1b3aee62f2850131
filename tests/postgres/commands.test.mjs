// --database-url as an operator meets it: mistakes, TLS, and the move from SQLite.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { privateAuthority } from '../deploy/authority.mjs';
import { api, readItem } from '../hub/support/clients.mjs';
import { call, callAsOperator, verdictOf } from '../support/api.mjs';
import { SNAKES } from '../support/games.mjs';
import { operatorToken } from '../support/operator.mjs';
import { PASSWORD, startPostgres } from '../support/postgres.mjs';
import { root, sqlite, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const authority = privateAuthority();
const { cert, key } = authority.issue('localhost');
const postgres = await startPostgres(
  { after },
  { auth: 'scram-sha-256', ssl: 'on', ssl_cert_file: cert, ssl_key_file: key },
);

const serve = (...args) =>
  tickseal(['serve', '--http-port', '0', '--turn-port', '0', '--data-dir', tempDir(), ...args]);

function assertRefused({ status, stdout, stderr }, pattern) {
  assert.notEqual(status, 0);
  assert.match(stderr, pattern);
  assert.doesNotMatch(stdout + stderr, new RegExp(`${PASSWORD}|hunter2`));
}

test('a wrong URL stops the start, and no message shows a password', () => {
  const newer = postgres.createDatabase();
  tickseal(['game', 'list', '--database-url', newer]);
  postgres.sql('UPDATE _sqlx_migrations SET version = 9999 WHERE version = 9', newer);
  const cases = [
    [
      postgres.url.replace(PASSWORD, 'hunter2'),
      /cannot use postgres:\/\/tickseal@127\.0\.0\.1:\d+\/postgres .*password authentication failed/,
    ],
    [`${postgres.url}_absent`, /database "postgres_absent" does not exist/],
    [postgres.url.replace('127.0.0.1', '127.0.0.9'), /Connection refused/],
    [newer, /from a newer tickseal \(schema 9999/],
    [postgres.url.replace('postgres:', 'mysql:'), /expected a URL such as postgres:/],
    [postgres.url.replace(PASSWORD, '12/hunter2'), /written as %2F/],
    [`${postgres.url}?sslmod=require`, /no parameter other than sslmode/],
  ];
  for (const [url, pattern] of cases) {
    assertRefused(serve('--database-url', url, '--log-level', 'debug'), pattern);
    assertRefused(tickseal(['game', 'list'], { env: { TICKSEAL_DATABASE_URL: url } }), pattern);
  }
  assertRefused(serve('--role', 'verifier'), /--role verifier needs --database-url/);
  assert.match(tickseal(['config', '--database-url', postgres.url]).stdout, /^# database-url = \(hidden\)/m);
});

test('TLS checks the certificate where the URL asks for that', async (t) => {
  const url = postgres.createDatabase();
  const named = url.replace('127.0.0.1', 'localhost');
  assertRefused(serve('--database-url', `${named}?sslmode=verify-full`), /UnknownIssuer/);
  assertRefused(
    serve('--database-url', `${url}?sslmode=verify-full&sslrootcert=${authority.root}`),
    /not valid for name/,
  );
  assert.equal(
    tickseal(['game', 'list', '--database-url', `${named}?sslmode=verify-full`], {
      env: { SSL_CERT_FILE: authority.root },
    }).status,
    0,
  );
  await startServer(t, { args: ['--database-url', `${named}?sslmode=verify-full&sslrootcert=${authority.root}`] });
  assert.equal(
    postgres.sql(
      "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'tickseal'",
    ),
    't',
  );
});

test('commands find the database as the server does, and do not fall back on SQLite', async (t) => {
  const [url, folder] = [postgres.createDatabase(), tempDir()];
  const [secret, config] = [join(folder, 'url'), join(folder, 'tickseal.toml')];
  writeFileSync(secret, `\uFEFF${url}\r\n`);
  writeFileSync(config, `database-url-file = "${secret}"\n`);
  assertRefused(tickseal(['keys', 'list', '--config', config]), /no server has run on postgres:/);
  const server = await startServer(t, { args: ['--config', config] });
  const [{ key }] = (await call(server, 'keys')).keys;
  for (const args of [
    ['keys', 'list', '--config', config],
    ['keys', '--database-url-file', secret, 'list'],
    ['keys', 'list', '--database-url-file', secret],
  ]) {
    assert.match(tickseal(args).stdout, new RegExp(`^${key}  in use`));
  }
  assert.equal(tickseal(['game', 'add', SNAKES, '--config', config]).status, 0);
  assert.ok((await callAsOperator(server, 'games')).games.some(({ name }) => name === 'snakes'));

  const inFolder = (...args) => tickseal([...args, '--data-dir', server.dataDir]);
  for (const args of [
    ['keys', 'rotate'],
    ['game', 'add', SNAKES],
  ])
    assertRefused(inFolder(...args), /keeps its data in postgres:.*give its --database-url/);
  assertRefused(inFolder('backup', '-'), /pg_dump/);
  assertRefused(tickseal(['backup', '-', '--config', config]), /pg_dump/);
  assert.ok(!existsSync(join(server.dataDir, 'tickseal.db')) && !server.output().includes(PASSWORD));

  assertRefused(serve('--database-url', url), /another server is running on postgres:.*--redis-url/);
  await server.stop('SIGKILL');
  await startServer(t, { args: ['--config', config] });
});

test('no command migrates a database beneath an older server', async (t) => {
  const url = postgres.createDatabase();
  const [shared, single] = await Promise.all([startServer(t, { args: ['--database-url', url] }), startServer(t)]);
  // Undoes the newest migration, so a new one must be undone here too.
  const forget = 'DELETE FROM _sqlx_migrations WHERE version >= 35; DROP TABLE lodged_checkpoints';
  postgres.sql(forget, url);
  sqlite(single.dataDir, forget);
  for (const [server, place] of [
    [shared, ['--database-url', url]],
    [single, ['--data-dir', single.dataDir]],
  ]) {
    assertRefused(tickseal(['game', 'list', ...place]), /an older tickseal is running on/);
    await server.stop();
    await until('the command to work', () => tickseal(['game', 'list', ...place]).status === 0);
  }
});

for (const name of readdirSync(join(root, 'tests/fixtures')).filter((name) => name.startsWith('schema-'))) {
  test(`the data folder of ${name} moves to PostgreSQL whole`, async (t) => {
    const [fixture, dataDir, url] = [join(root, 'tests/fixtures', name), tempDir(), postgres.createDatabase()];
    const { replays, matches, record, games, keys } = JSON.parse(readFileSync(join(fixture, 'expected.json')));
    execFileSync('tar', ['-xzf', join(fixture, 'data.tar.gz'), '--no-same-owner', '-C', dataDir]);
    const copy = () => tickseal(['copy-to-postgres', '--data-dir', dataDir, '--database-url', url]);
    assertRefused(
      tickseal(['serve', '--http-port', '0', '--data-dir', dataDir, '--database-url', url]),
      /run `tickseal copy-to-postgres` first/,
    );
    const { status, stderr } = copy();
    assert.equal(status, 0, stderr);
    assert.match(stderr, new RegExp(`^ +${replays.length}  replays$[^]*found equal`, 'm'));
    assertRefused(copy(), /it is not empty/);

    // Only the database has come along.
    const server = await startServer(t, { args: ['--database-url', url] });
    for (const replay of replays) {
      const { id, verdict, attestation, ticks, result } = await verdictOf(server, replay.id);
      assert.deepEqual({ id, verdict, attestation, ticks, result }, replay);
    }
    for (const [id, result] of Object.entries(matches))
      assert.equal((await call(server, `matches/${id}`)).result, result);
    for (const game of games)
      assert.equal((await fetch(`${server.url}/v1/games/${game}`, { method: 'HEAD' })).status, 200);
    assert.deepEqual(
      (await call(server, 'keys')).keys.map(({ key }) => key),
      keys,
    );
    assert.deepEqual((await api(server, readItem(record.name)))[0].data, record.data);
    const secret = (folder, file) => readFileSync(join(folder, file), 'utf8').trim();
    assert.equal(secret(server.dataDir, 'turn-secret'), secret(dataDir, 'turn-secret'));
    if (existsSync(join(dataDir, 'operator-token')))
      assert.equal(operatorToken(server), secret(dataDir, 'operator-token'));

    await startServer(t, { dataDir });
    assertRefused(copy(), /what a running server writes would be missing/);
  });
}
