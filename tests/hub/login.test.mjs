// The users file, the webhook and JWT, for WebSockets, the HTTP API, /v1/ice and matchbox.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { clients, logIn, newClient, post, readItem } from './support/clients.mjs';
import { fixture, startDeepstream, yamlFixture } from './support/deepstream.mjs';
import { SECRET, token } from './support/tokens.mjs';
import { Wire } from './support/wire.mjs';

const usersFile = ['--users-file', fixture('users.yml'), '--users-hash', 'md5:100:32'];

function file(text) {
  const path = join(tempDir(), 'settings');
  writeFileSync(path, text);
  return path;
}

/** What the login's callback is given. */
const attempt = (t, server, credentials, ...rest) =>
  new Promise((resolve) => newClient(t, server, ...rest).login(credentials, (...outcome) => resolve(outcome)));

/** Permissions under which only authenticated admins may read. */
const adminsOnly = () => {
  const record = { '*': { read: "user.isAuthenticated && user.data?.role === 'admin'" } };
  return [
    '--permissions-file',
    file(JSON.stringify({ record, event: { '*': {} }, rpc: { '*': {} }, presence: { '*': { allow: true } } })),
  ];
};
const mayRead = (client) =>
  client.record.has('r').then(
    () => true,
    () => false,
  );

/** A login service. It answers as the login data tells it to, or never. */
async function startWebhook(t, tls) {
  const requests = [];
  const server = (tls ? https : http).createServer(tls ?? {}, async (request, response) => {
    const { authData, connectionData } = await json(request);
    requests.push({ authData, connectionData, headers: request.headers });
    const { status, answer = '' } = authData;
    if (!status) return;
    const isText = typeof answer === 'string';
    response
      .writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json' })
      .end(isText ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  t.after(stop);
  return { url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}/login`, requests, stop };
}

test('a users file lets in the same users on both servers', async (t) => {
  const options = { users: yamlFixture('users.yml'), hash: 'md5', iterations: 100, keyLength: 32 };
  for (const server of [
    await startServer(t, { args: usersFile }),
    await startDeepstream(t, { auth: [{ type: 'file', options }] }),
  ]) {
    for (const client of clients) {
      const as = (username, password) => attempt(t, server, { username, password }, {}, client);
      assert.deepEqual(await as('ann', 'sesame'), [true, { colour: 'red', newsletter: 'no' }]);
      assert.deepEqual(await as('bob', 'pässword'), [true, null]);
      for (const name of ['bob', 'eve'])
        assert.deepEqual(await as(name, 'sesame'), [false, { reason: 'INVALID_AUTHENTICATION_DETAILS' }]);
      assert.equal((await as('ann', undefined))[0], false);
    }
    const statuses = ['sesame', 'wrong'].map(
      async (password) =>
        (await post(server, '/api', { body: [readItem('r')], authData: { username: 'ann', password } })).status,
    );
    assert.deepEqual(await Promise.all(statuses), [200, 401]);
  }
});

test('a webhook’s answers mean the same to both servers', async (t) => {
  const hook = await startWebhook(t);
  const options = {
    endpointUrl: hook.url,
    permittedStatusCodes: [200],
    requestTimeout: 30_000,
    promoteToHeader: ['token'],
    retryStatusCodes: [],
    retryAttempts: 0,
    retryInterval: 0,
  };
  for (const server of [
    await startServer(t, { args: ['--login-webhook', hook.url] }),
    await startDeepstream(t, { auth: [{ type: 'http', options }] }),
  ]) {
    const answered = (status, answer) => attempt(t, server, { status, answer });
    assert.deepEqual(await answered(200, { id: 'ann', clientData: { a: 1 }, serverData: { b: 2 } }), [true, { a: 1 }]);
    assert.deepEqual(await answered(200, 'bob'), [true, null]);
    assert.deepEqual(await answered(401, 'Go away'), [false, { reason: { error: 'Go away' } }]);
    assert.deepEqual(await answered(403, { clientData: { banned: true } }), [false, { reason: { banned: true } }]);
    assert.equal((await answered(200, { isValid: false }))[0], false);
    assert.equal((await answered(500))[0], false);
    assert.deepEqual((await (await logIn(t, server, { status: 200 })).presence.getAll()).sort(), ['ann', 'bob']);

    await Wire.logIn(server, { status: 200, token: 'abc' }, { headers: { cookie: 'session=1' } });
    const { connectionData, headers } = hook.requests.at(-1);
    assert.deepEqual(
      [connectionData.remoteAddress, connectionData.headers.cookie, headers.token],
      ['127.0.0.1', 'session=1', 'abc'],
    );
    const answer = { token: 't', clientData: { a: 1 } };
    assert.deepEqual((await post(server, '/api/auth', { status: 200, answer })).body, answer);
  }
});

test('a webhook gets a User-Agent', async (t) => {
  const hook = await startWebhook(t);
  const server = await startServer(t, { args: ['--login-webhook', hook.url] });
  await post(server, '/api/auth', { status: 200 });
  assert.match(hook.requests[0].headers['user-agent'], /^tickseal\/\d+\.\d+\.\d+$/);
});

test('a webhook that is slow or down refuses that login, and delays no other', async (t) => {
  const hook = await startWebhook(t);
  const server = await startServer(t, { args: ['--login-webhook', hook.url] });
  let refusals = 0;
  const stuck = Array.from({ length: 20 }, () => attempt(t, server, {}).finally(() => refusals++));
  await until('the webhook to be asked', () => hook.requests.length === 20);
  const ann = await logIn(t, server, { status: 200, answer: 'ann' });
  assert.equal(refusals, 0);
  for (const [accepted, { reason }] of await Promise.all(stuck))
    assert.deepEqual([accepted, /did not answer/.test(reason.error)], [false, true]);
  hook.stop();
  assert.equal((await post(server, '/api/auth', { status: 200 })).status, 503);
  assert.equal(await ann.record.has('r'), false);
});

test('a webhook over HTTPS must have a certificate that the system trusts', async (t) => {
  const certificate = () => {
    const [key, cert] = ['key', 'cert'].map((name) => join(tempDir(), name));
    const extensions = ['-addext', 'subjectAltName=IP:127.0.0.1', '-addext', 'basicConstraints=CA:FALSE'];
    execFileSync(
      'openssl',
      [
        'req',
        '-x509',
        '-newkey',
        'ed25519',
        '-nodes',
        '-subj',
        '/CN=test',
        ...extensions,
        '-keyout',
        key,
        '-out',
        cert,
      ],
      { stdio: 'ignore' },
    );
    return { path: cert, key: readFileSync(key), cert: readFileSync(cert) };
  };
  const [own, other] = [certificate(), certificate()];
  const hook = await startWebhook(t, { key: own.key, cert: own.cert });
  for (const [trusted, status] of [
    [own, 200],
    [other, 503],
  ]) {
    const server = await startServer(t, { args: ['--login-webhook', hook.url], env: { SSL_CERT_FILE: trusted.path } });
    assert.equal((await post(server, '/api/auth', { status: 200 })).status, status);
  }
});

test('a JWT must be signed, current, and from and for whom it should be', async (t) => {
  const server = await startServer(t, {
    args: ['--jwt-secret', SECRET, '--jwt-issuer', 'us', '--jwt-audience', 'game', ...adminsOnly()],
  });
  const good = { iss: 'us', aud: 'game' };
  assert.equal(await mayRead(await logIn(t, server, { token: token({ ...good, role: 'admin' }) })), true);
  assert.equal(await mayRead(await logIn(t, server, { token: token(good) })), false);
  const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${token(good).split('.')[1]}.`;
  for (const [bad, reason] of [
    [token({ ...good, exp: 1 }), /expired/],
    [token({ ...good, nbf: 2 ** 33 }), /not valid yet/],
    [token({ ...good, exp: undefined }), /lacks/],
    [token({ ...good, aud: undefined }), /lacks/],
    [token({ ...good, aud: 'other' }), /audience/],
    [token({ ...good, iss: 'them' }), /issuer/],
    [token({ ...good, sub: undefined }), /sub/],
    [token(good, 'HS256', 'another secret'), /not signed/],
    [unsigned, /not signed/],
    ['nonsense', /malformed/],
  ]) {
    const [accepted, refusal] = await attempt(t, server, { token: bad });
    assert.equal(accepted, false);
    assert.match(refusal.reason.error, reason);
  }
});

test('a JWT can be checked with a public key, which is never taken for a secret', async (t) => {
  const pairs = {
    RS256: generateKeyPairSync('rsa', { modulusLength: 2048 }),
    ES256: generateKeyPairSync('ec', { namedCurve: 'P-256' }),
    EdDSA: generateKeyPairSync('ed25519'),
  };
  const keys = Object.values(pairs).map(({ publicKey }) => publicKey.export({ format: 'jwk' }));
  const withSet = await startServer(t, { args: ['--jwt-keys', file(JSON.stringify({ keys }))] });
  for (const [alg, { publicKey, privateKey }] of Object.entries(pairs)) {
    const pem = publicKey.export({ type: 'spki', format: 'pem' });
    for (const server of [withSet, await startServer(t, { args: ['--jwt-keys', file(pem)] })]) {
      assert.equal((await post(server, '/api/auth', { token: token({}, alg, privateKey) })).status, 200, alg);
      assert.equal((await post(server, '/api/auth', { token: token({}, 'HS256', pem) })).status, 401, alg);
    }
  }
});

test('a name from an open login or a guest is never authenticated', async (t) => {
  const open = await startServer(t, { args: adminsOnly() });
  assert.equal(await mayRead(await logIn(t, open, { username: 'ann', serverData: { role: 'admin' } })), false);

  const mixed = await startServer(t, { args: [...usersFile, '--allow-guests', ...adminsOnly()] });
  const [ann, guest] = [
    await logIn(t, mixed, { username: 'ann', password: 'sesame' }),
    await logIn(t, mixed, { username: 'bob' }),
  ];
  assert.deepEqual([await mayRead(ann), await mayRead(guest), await ann.presence.getAll()], [true, false, ['open']]);
  assert.equal((await attempt(t, mixed, { username: 'ann', password: 'wrong' }))[0], false);
});

test('a provider learns of its caller only if the operator says so', async (t) => {
  const expected = { hidden: [], name: ['ann'], 'name-and-data': ['ann', '{"role":"admin"}'] };
  for (const [setting, known] of Object.entries(expected)) {
    const server = await startServer(t, { args: [...usersFile, '--rpc-requestor', setting] });
    const wire = await Wire.logIn(server, { username: 'ann', password: 'sesame' });
    await wire.ask('RPC.PROVIDE', { names: ['f'], correlationId: '0' }, 'RPC.PROVIDE');
    const { requestorName, requestorData } = await wire.ask(
      'RPC.REQUEST',
      { name: 'f', correlationId: '1' },
      'RPC.REQUEST',
    );
    assert.deepEqual([requestorName, requestorData].filter(Boolean), known);
  }
});

test('guessing passwords is cut off', async (t) => {
  const server = await startServer(t, { args: usersFile });
  const guess = async (password) => (await post(server, '/api/auth', { username: 'ann', password })).status;
  assert.equal(await guess('wrong'), 401);
  let guesses = 0;
  while ((await guess('wrong')) === 401) assert.ok(guesses++ < 1000);
  assert.ok(guesses >= 59);
});

test('/v1/ice can need a login, and matchbox needs the hub’s', async (t) => {
  const server = await startServer(t, {
    args: [...usersFile, '--jwt-secret', SECRET, '--allow-guests', '--ice-needs-login', '--allow-origin', '*'],
  });
  const ice = (headers, method) =>
    fetch(`${server.url}/v1/ice`, { method, headers: { origin: 'https://game.example', ...headers } });
  const logins = [
    undefined,
    'Bearer x',
    `Basic ${btoa('ann:wrong')}`,
    `Bearer ${token({})}`,
    `Basic ${btoa('ann:sesame')}`,
  ];
  const answers = await Promise.all(logins.map((authorization) => ice(authorization && { authorization })));
  answers.push(
    await ice({ 'access-control-request-method': 'GET', 'access-control-request-headers': 'authorization' }, 'OPTIONS'),
  );
  assert.deepEqual(
    answers.map(({ status }) => status),
    [401, 401, 401, 200, 200, 200],
  );
  assert.ok(answers.every(({ headers }) => headers.get('access-control-allow-origin') === '*'));

  const room = `${(await startServer(t, { args: ['--jwt-secret', SECRET] })).url}/v1/matchbox/room`;
  await assert.rejects(Wire.open(room), /401/);
  assert.match(String(await (await Wire.open(`${room}?token=${token({})}`)).nextBytes()), /IdAssigned/);
});

test('a setting that cannot be used stops the start with one line', () => {
  const rules = readFileSync(fixture('permissions.yml'), 'utf8').replace('read: false', 'read: "eval(name)"');
  for (const [args, message] of [
    [
      ['--permissions-file', file(rules)],
      /settings: line 13: the read rule of "secret\/\*" is not usable: eval is not known/,
    ],
    [['--permissions-file', file('record: [')], /settings: .*line 1/],
    [['--permissions-file', 'absent.yml'], /absent\.yml: No such file/],
    [['--users-file', fixture('users.yml')], /line 3: the user "ann" has a hashed password/],
    [
      ['--users-file', file('ann:\n  password: "${TEST_UNSET}"')],
      /settings: line 2: the environment variable TEST_UNSET is not set/,
    ],
    [
      ['--users-file', file('ann:\n  password: ${HOME:-hunter2}')],
      /line 2: write \$\{HOME\} without a default(?!.*hunter2)/,
    ],
    [
      ['--permissions-file', file(rules.replace('eval(name)', "name === '${TEST_UNSET}'"))],
      /line 13: .*TEST_UNSET is not set/,
    ],
    [['--users-file', file(Buffer.from('\ufeffann: { password: word }', 'utf16le'))], /not UTF-8: save it/],
    [['--users-hash', 'md5:100:32'], /needs --users-file/],
    [['--config', file('jwt-issuer = "us"')], /need --jwt-secret or --jwt-keys/],
    [['--jwt-secret', 'short'], /at least 32/],
    [['--jwt-keys', file('nonsense')], /neither a public key/],
    [['--login-webhook', 'localhost/login'], /http:\/\/ or https:\/\//],
    [['--ice-needs-login'], /needs a way to log in/],
    [['--record-lifetime', 'a/*=soon'], /expected a time/],
    [['--max-record-size', 'big'], /expected a size/],
  ]) {
    const { status, stderr } = tickseal(
      ['serve', '--http-port', '0', '--turn-port', '0', '--data-dir', join(tempDir(), 'data'), ...args],
      { timeout: 30_000 },
    );
    assert.notEqual(status, 0);
    assert.match(stderr, message);
    assert.equal(stderr.trimEnd().split('\n').length, 1, stderr);
  }
});

test('YAML loads alike however it was saved', async (t) => {
  const saved = (name) =>
    file(
      `\uFEFF# Saved on Windows\n${readFileSync(fixture(name), 'utf8').replace(/"([^"'\n]*)"$/gm, "'$1' # note")}`.replaceAll(
        '\n',
        '\r\n',
      ),
    );
  const server = await startServer(t, {
    args: [
      '--users-file',
      saved('users.yml'),
      '--users-hash',
      'md5:100:32',
      '--permissions-file',
      saved('permissions.yml'),
    ],
  });
  const ann = newClient(t, server);
  assert.deepEqual(await ann.login({ username: 'ann', password: 'sesame' }), { colour: 'red', newsletter: 'no' });
  await ann.record.setDataWithAck('profile/ann', { motto: 'hi' });
  await assert.rejects(ann.record.setDataWithAck('profile/bob', { motto: 'hi' }), /MESSAGE_DENIED/);
});

test('${NAME} in the users and permissions files is filled in from the environment', async (t) => {
  const password = String.raw`p"a's\n #1: {ß}, $& ` + '${TEST_UNSET}';
  const env = { TEST_PASSWORD: `${password}\n`, TEST_NAME: 'backend', TEST_LEVEL: '3', TEST_ROLES: '[a, b]' };
  const users = [
    '\ufeff# Größe: ${TEST_UNSET}',
    '${TEST_NAME}:',
    '  password: "${TEST_PASSWORD}" # not ${TEST_UNSET}',
    '  clientData: { level: ${TEST_LEVEL}, text: "${TEST_LEVEL}", roles: ${TEST_ROLES}, both: ${TEST_NAME}-${TEST_LEVEL}, price: $5 }',
    "single: { password: '${TEST_PASSWORD}' }",
    'plain:',
    '  password: ${TEST_PASSWORD}',
    'block:',
    '  password: >-',
    '    ${TEST_PASSWORD}',
    'literal: { password: "\\u0024{TEST_UNSET}" }',
    'generated: { password: "${2}a${b!c}${${TEST_NAME}" }',
  ];
  const permissions = {
    record: { '*': { read: "user.id === '${TEST_NAME}'" } },
    event: { '*': {} },
    rpc: { '*': {} },
    presence: { '*': {} },
  };
  const server = await startServer(t, {
    env,
    args: ['--users-file', file(users.join('\r\n')), '--permissions-file', file(JSON.stringify(permissions))],
  });
  for (const username of ['backend', 'single', 'plain', 'block']) {
    assert.equal((await post(server, '/api/auth', { username, password: '${TEST_PASSWORD}' })).status, 401, username);
    assert.equal(await mayRead(await logIn(t, server, { username, password })), username === 'backend', username);
  }
  const clientData = { level: 3, text: '3', roles: ['a', 'b'], both: 'backend-3', price: '$5' };
  assert.deepEqual(await attempt(t, server, { username: 'backend', password }), [true, clientData]);
  assert.equal((await post(server, '/api/auth', { username: 'literal', password: '${TEST_UNSET}' })).status, 200);
  assert.equal(
    (await post(server, '/api/auth', { username: 'generated', password: '${2}a${b!c}${backend' })).status,
    200,
  );
  await assert.rejects(
    startServer(t, { env: { ...env, TEST_PASSWORD: '' }, args: ['--users-file', file(users.join('\n'))] }),
    /line 3: .*empty password/,
  );
});
