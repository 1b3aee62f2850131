// `tickseal serve` as an operator meets it.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, sqlite, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** Runs `serve` where it must not start, and gives its one line. */
function refusal(args) {
  const free = { TICKSEAL_HTTP_PORT: '0', TICKSEAL_TURN_PORT: '0', TICKSEAL_DATA_DIR: tempDir() };
  const { status, stdout, stderr } = tickseal(['serve', ...args], { env: free });
  assert.notEqual(status, 0);
  assert.equal(stdout, '');
  assert.match(stderr, /^tickseal: .+\n$/);
  return stderr;
}

function fileWith(text) {
  const path = join(tempDir(), 'tickseal.toml');
  writeFileSync(path, text);
  return path;
}

test('the first start makes private secrets, and a restart after SIGTERM keeps them', async (t) => {
  const server = await startServer(t, { dataDir: join(tempDir(), 'data') });
  const secrets = () =>
    ['turn-secret', 'operator-token'].map((name) => readFileSync(join(server.dataDir, name), 'utf8').trim());
  const made = secrets();
  assert.equal(new Set(made).size, made.length);
  assert.ok(readdirSync(server.dataDir).includes('tickseal.db'));
  for (const name of ['.', ...readdirSync(server.dataDir)])
    assert.equal(statSync(join(server.dataDir, name)).mode & 0o077, 0, name);
  assert.match(
    server.output(),
    /Demo +http:\/\/127\.0\.0\.1:\d+\/\n +ICE +http:\S+\/v1\/ice\n +Signaling +ws:\S+\/deepstream\n/,
  );

  // Neither an idle connection nor half a request holds up the stop.
  const idle = [connect(server.httpPort, '127.0.0.1'), connect(server.httpPort, '127.0.0.1')];
  await Promise.all(
    idle.map((socket) =>
      once(
        socket.on('error', () => {}),
        'connect',
      ),
    ),
  );
  idle[0].write('POST /v1/replays HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{');
  assert.equal(await server.stop('SIGTERM'), 0);
  for (const secret of made) assert.ok(!server.output().includes(secret));

  await startServer(t, { dataDir: server.dataDir });
  assert.deepEqual(secrets(), made);
});

test('a port in use, a wrong flag or an unusable folder gives one line that says what to do', async (t) => {
  const server = await startServer(t);
  assert.match(refusal(['--http-port', `${server.httpPort}`]), /is in use.*--http-port/);
  assert.match(refusal(['--turn-port', `${server.turnPort}`]), /is in use.*--turn-port/);
  assert.match(refusal(['--data-dir', server.dataDir]), /another tickseal is running on the data folder.*--data-dir/);
  assert.match(refusal(['--htp-port', '1']), /similar argument exists: '--http-port'/);
  assert.match(refusal(['--public-ip', 'example.org']), /'example.org' for '--public-ip/);
  assert.match(refusal(['--data-dir', join(fileWith(''), 'data')]), /cannot write to the data folder.*--data-dir/);
});

test('a damaged secret or database stops the start, and is left as it is', () => {
  for (const name of ['signing-key', 'tickseal.db']) {
    const path = join(tempDir(), name);
    const text = 'this is something else\n'.repeat(99);
    writeFileSync(path, text);
    assert.ok(refusal(['--data-dir', join(path, '..')]).includes(path));
    assert.equal(readFileSync(path, 'utf8'), text);
  }
});

test('a database from a newer version is refused, and left as it is', async (t) => {
  const server = await startServer(t);
  await server.stop();
  sqlite(
    server.dataDir,
    "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, 'later', 1, x'00', 0)",
  );
  const contents = () =>
    readdirSync(server.dataDir).map((name) => [
      name,
      name === 'module-cache' || readFileSync(join(server.dataDir, name)),
    ]);
  const before = contents();
  assert.match(refusal(['--data-dir', server.dataDir]), /from a newer tickseal \(schema 9999.*run the newer version/);
  assert.deepEqual(contents(), before);
});

test('the limit on open files is raised, and a low one is warned of', async (t) => {
  const server = await startServer(t, { prefix: ['prlimit', '--nofile=200:900'] });
  assert.match(readFileSync(`/proc/${server.pid}/limits`, 'utf8'), /Max open files +900 +900/);
  await until('the warning', () => /only 900 files may be open.*LimitNOFILE/.test(server.output()));
});

test('a flag outranks a variable, which outranks the file', async (t) => {
  const config = fileWith(
    '\ufeff# As Notepad saves it.\r\nallow-origin = ["https://a.example", "https://file.example/"]\r\nno-rate-limits = true\r\nmax-rooms = 5\r\n',
  );
  const env = { TICKSEAL_ALLOW_ORIGIN: 'https://a.example,https://variable.example' };
  const cases = {
    file: { args: ['--config', config] },
    variable: { env: { ...env, TICKSEAL_CONFIG: config, TICKSEAL_NO_RATE_LIMITS: '1' } },
    flag: { env, args: ['--config', config, '--allow-origin', 'https://flag.example'] },
  };
  for (const [winner, options] of Object.entries(cases)) {
    const server = await startServer(t, options);
    for (const source of Object.keys(cases)) {
      const origin = `https://${source}.example`;
      const { headers } = await fetch(`${server.url}/v1/keys`, { headers: { origin } });
      assert.equal(headers.get('access-control-allow-origin'), source === winner ? origin : null);
    }
  }
});

test('the demo and the game come with the right types, compressed, and can be cached', async (t) => {
  const server = await startServer(t);
  const module = readFileSync(join(root, 'crates/arena/current-module.txt'), 'utf8').trim();
  const types = {
    '/': 'text/html',
    '/main.js': 'text/javascript',
    '/style.css': 'text/css',
    '/netcode_bg.wasm': 'application/wasm',
    [`/v1/games/${module}`]: 'application/wasm',
  };
  for (const [path, type] of Object.entries(types)) {
    const { headers } = await fetch(server.url + path, { headers: { 'accept-encoding': 'gzip' } });
    assert.deepEqual([headers.get('content-type'), headers.get('content-encoding')], [type, 'gzip'], path);
  }
  const wasm = await fetch(`${server.url}/v1/games/${module}`, { headers: { 'accept-encoding': 'identity' } });
  assert.equal(wasm.headers.get('content-encoding'), null);
  assert.equal(
    createHash('sha256')
      .update(Buffer.from(await wasm.arrayBuffer()))
      .digest('hex'),
    module,
  );

  const etag = (await fetch(`${server.url}/main.js`)).headers.get('etag');
  assert.equal((await fetch(`${server.url}/main.js`, { headers: { 'if-none-match': etag } })).status, 304);
  for (const path of ['/absent.js', '/%2e%2e/build.mjs', '/v1/games/00'])
    assert.equal((await fetch(server.url + path)).status, 404);
});
