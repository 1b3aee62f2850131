// URLs, certificates and poolers that psql works with: each connects, or is refused with the way round.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { privateAuthority } from '../deploy/authority.mjs';
import { logged } from '../deploy/outside.mjs';
import { judged } from '../support/api.mjs';
import { PASSWORD, startPgBouncer, startPostgres } from '../support/postgres.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { scriptMatch } from './nodes.mjs';

const [authority, sockets] = [privateAuthority(), tempDir()];
const { cert, key } = authority.issue('localhost');
const postgres = await startPostgres(
  { after },
  { ssl: 'on', ssl_cert_file: cert, ssl_key_file: key, unix_socket_directories: sockets },
);
const named = postgres.url.replace('127.0.0.1', 'localhost');

const connect = (url, env = {}) => tickseal(['game', 'list', '--database-url', url], { env });

function assertConnects(url, env) {
  const { status, stderr } = connect(url, env);
  assert.equal(status, 0, `${url}: ${stderr}`);
}

function assertRefused({ status, stderr }, pattern) {
  assert.notEqual(status, 0, `expected ${pattern}`);
  assert.match(stderr, pattern);
  assert.ok(!stderr.includes(PASSWORD));
}

test("the forms and parameters of libpq's URLs connect", () => {
  for (const url of [
    `postgresql://tickseal:${PASSWORD}@/postgres?host=${sockets}&port=${postgres.port}&sslmode=require`,
    `postgresql://tickseal:${PASSWORD}@:${postgres.port}/postgres?host=localhost&sslrootcert=`,
    `${named}?connect_timeout=10&keepalives=1&keepalives_idle=30&client_encoding=utf8&target_session_attrs=read-write`,
    `${named}?ssl=true&channel_binding=prefer&gssencmode=disable&sslsni=1&ssl_min_protocol_version=TLSv1.2`,
  ]) {
    assert.equal(postgres.sql('SELECT 1', url), '1');
    assertConnects(url);
  }
});

test('sslrootcert=system checks the authority and the name', () => {
  const trusting = { SSL_CERT_FILE: authority.root };
  assertConnects(`${named}?sslrootcert=system`, trusting);
  assertConnects(`${named}?sslmode=verify-full`, { ...trusting, PGSSLROOTCERT: 'system' });
  assertRefused(connect(`${named}?sslrootcert=system`), /UnknownIssuer.*sslrootcert/);
  assertRefused(connect(`${postgres.url}?sslrootcert=system`, trusting), /not valid for name/);
});

test('no security setting is dropped in silence', () => {
  assertRefused(connect(`${named}?sslmode=require&channel_binding=require`), /channel_binding.*sslmode=verify-full/);
  assertRefused(connect(named, { PGSSLMODE: 'verify_full' }), /PGSSLMODE/);
  assertRefused(
    connect(`${named}?sslmode=verify-ca&sslrootcert=${privateAuthority().root}`),
    /invalid peer certificate/,
  );
  assertConnects(`${postgres.url}?sslmode=verify-ca&sslrootcert=${authority.root}`);
  assertRefused(
    connect(`${named}?sslmode=verify-full&sslrootcert=/absent.pem`),
    /cannot read \/absent\.pem \(sslrootcert\)/,
  );
});

test('a server starts with a warning where libpq would check more than the URL says', async (t) => {
  const args = ['--database-url', `${postgres.createDatabase()}?sslmode=require&sslrootcert=${authority.root}`];
  const server = await startServer(t, { args, env: { PGCHANNELBINDING: 'require' } });
  await logged(server, /PGCHANNELBINDING is not supported.*sslmode=verify-full/);
  await logged(server, /not checked against sslrootcert.*sslmode=verify-full/);
});

test('the authority in ~/.postgresql is trusted', () => {
  const HOME = tempDir();
  mkdirSync(join(HOME, '.postgresql'));
  copyFileSync(authority.root, join(HOME, '.postgresql/root.crt'));
  assertConnects(`${named}?sslmode=verify-full`, { HOME });
});

test('a certificate of X.509 version 1 is named, with a way round that works', async (t) => {
  const [old, oldKey] = ['cert.pem', 'key.pem'].map((file) => join(tempDir(), file));
  execFileSync('openssl', ['genpkey', '-algorithm', 'EC', '-pkeyopt', 'ec_paramgen_curve:P-256', '-out', oldKey]);
  // Later versions of OpenSSL add extensions, and so make version 3, unless they are told not to.
  const request = ['req', '-key', oldKey, '-subj', '/CN=localhost', '-config', '/dev/null', '-out', old];
  const hasFlag = /-x509v1/.test(execFileSync('sh', ['-c', 'openssl req -help 2>&1'], { encoding: 'utf8' }));
  execFileSync('openssl', [...request, hasFlag ? '-x509v1' : '-x509']);
  const { url, sql } = await startPostgres(t, { ssl: 'on', ssl_cert_file: old, ssl_key_file: oldKey });
  assert.equal(sql('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'), 't');
  assertRefused(connect(url), /X\.509 version 1.*subjectAltName.*sslmode=disable/);
  assertConnects(`${url}?sslmode=disable`);
});

test('a certificate that is its own authority, and a server that refuses TLS, get their ways round', async (t) => {
  const hba = join(tempDir(), 'pg_hba.conf');
  writeFileSync(hba, 'hostssl postgres all 127.0.0.1/32 password\nhostnossl template1 all 127.0.0.1/32 password\n');
  const { url, sql } = await startPostgres(t, {
    ssl: 'on',
    ssl_cert_file: authority.root,
    ssl_key_file: authority.root.replace(/pem$/, 'key'),
    hba_file: hba,
  });
  const plain = url.replace(/postgres$/, 'template1');
  for (const [refused, advice, working] of [
    [
      `${url}?sslmode=verify-ca&sslrootcert=${authority.root}`,
      /CA:FALSE.*sslmode=require/,
      `${url}?sslmode=require&sslrootcert=${authority.root}`,
    ],
    [`${url}?sslmode=allow`, /pg_hba\.conf.*sslmode=require/, `${url}?sslmode=require`],
    [plain, /pg_hba\.conf.*sslmode=disable/, `${plain}?sslmode=disable`],
  ]) {
    assert.equal(sql('SELECT 1', refused), '1');
    assertRefused(connect(refused), advice);
    assertConnects(working);
  }
});

test('a client certificate logs in', async (t) => {
  const [hba, client] = [join(tempDir(), 'pg_hba.conf'), authority.issue('client')];
  writeFileSync(hba, 'hostssl all all 127.0.0.1/32 trust clientcert=verify-ca\n');
  const { url } = await startPostgres(t, {
    ssl: 'on',
    ssl_cert_file: cert,
    ssl_key_file: key,
    ssl_ca_file: authority.root,
    hba_file: hba,
  });
  assertRefused(connect(url), /requires a valid client certificate/);
  assertConnects(`${url}?sslcert=${client.cert}&sslkey=${client.key}`);
});

test('a server runs behind PgBouncer in session mode, and keeps a second one out', async (t) => {
  const url = (await startPgBouncer(t, postgres, { pool_mode: 'session', default_pool_size: 20 }))(
    postgres.createDatabase(),
  );
  const server = await startServer(t, { args: ['--database-url', url] });
  assert.equal((await judged(server, (await scriptMatch(t, server)).replay())).verdict, 'agreed');
  await assert.rejects(startServer(t, { args: ['--database-url', url] }), /another server is running/);
  assert.equal(await server.stop(), 0);
  await startServer(t, { args: ['--database-url', url] });
});

test('PgBouncer in transaction mode is refused, however it picks its connections', async (t) => {
  for (const server_round_robin of [0, 1]) {
    const url = (await startPgBouncer(t, postgres, { pool_mode: 'transaction', server_round_robin, min_pool_size: 2 }))(
      postgres.createDatabase(),
    );
    await assert.rejects(startServer(t, { args: ['--database-url', url] }), /transaction mode.*pool_mode = session/);
    for (let run = 0; run < 2; run++) assertRefused(connect(url), /transaction mode.*pool_mode = session/);
  }
});
