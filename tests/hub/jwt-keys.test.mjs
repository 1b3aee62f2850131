// `--jwt-keys`: a provider's URL as its keys rotate, and keys that cannot be used.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { post } from './support/clients.mjs';
import { SECRET, token } from './support/tokens.mjs';

/** @typedef {{ jwk: object, pem: string, privateKey: import('node:crypto').KeyObject }} Key */

/** @type {(kid: string, namedCurve?: string) => Key} */
function newKey(kid, namedCurve = 'P-256') {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve });
  return {
    jwk: { ...publicKey.export({ format: 'jwk' }), kid },
    pem: publicKey.export({ type: 'spki', format: 'pem' }),
    privateKey,
  };
}

/** @type {(text: string) => string} */
function file(text) {
  const path = join(tempDir(), 'keys');
  writeFileSync(path, text);
  return path;
}

/** @type {(...keys: { jwk: object }[]) => string} */
const keySet = (...keys) => JSON.stringify({ keys: keys.map(({ jwk }) => jwk) });
/** @type {(server: { url: string }, key: Key) => Promise<boolean>} */
const accepts = async (server, key) =>
  (await post(server, '/api/auth', { token: token({}, 'ES256', key.privateKey) })).status === 200;

/**
 * Answers with whatever its `status`, `headers` and `body` are at the time, and keeps the `requests`' headers.
 * @param {import('node:test').TestContext} t
 * @param {{ status?: number, headers?: object, body?: string }} answer
 */
async function startProvider(t, answer) {
  const provider = { status: 200, requests: [], ...answer };
  const server = createServer((request, response) => {
    provider.requests.push(request.headers);
    response.writeHead(provider.status, provider.headers).end(provider.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return Object.assign(provider, { url: `http://127.0.0.1:${server.address().port}/jwks.json` });
}

describe('--jwt-keys', { concurrency: 2 }, () => {
  const [first, second, third, p521] = [newKey('first'), newKey('second'), newKey('third'), newKey('large', 'P-521')];

  test('a withdrawn key stops working without any unknown token', async (t) => {
    const provider = await startProvider(t, {
      body: keySet(first, second),
      headers: { 'cache-control': 'public, max-age=0' },
    });
    const server = await startServer(t, { args: ['--jwt-keys', provider.url] });
    assert.ok(await accepts(server, first));
    provider.body = keySet(second);
    await until('the scheduled fetch', () => /fetched the JWT keys.*count=1/.test(server.output()));
    assert.deepEqual([await accepts(server, first), await accepts(server, second)], [false, true]);
  });

  test('a new key works at its first login, and unknown tokens do not flood the provider', async (t) => {
    const provider = await startProvider(t, { body: keySet(first) });
    const server = await startServer(t, { args: ['--jwt-keys', provider.url] });
    assert.ok(await accepts(server, first));
    assert.equal(provider.requests.length, 1);
    assert.match(provider.requests[0]['user-agent'], /^tickseal\/\d/);

    provider.body = keySet(first, second);
    const start = performance.now();
    assert.deepEqual(await Promise.all([1, 2, 3, 4].map(() => accepts(server, second))), [true, true, true, true]);
    for (let n = 0; n < 20; n++) assert.equal(await accepts(server, third), false);
    assert.ok(
      provider.requests.length <= 2 + (performance.now() - start) / 5000,
      `${provider.requests.length} fetches`,
    );

    for (const [answer, reason] of [
      [{ status: 503 }, /keeping the old JWT keys.*503/],
      [{ status: 200, body: '<html>' }, /keeping the old JWT keys.*neither/],
    ]) {
      Object.assign(provider, answer);
      process.kill(server.pid, 'SIGHUP');
      await until('the warning', () => reason.test(server.output()));
      assert.ok(await accepts(server, second));
    }
  });

  test('a key that cannot be used is skipped with a warning', async (t) => {
    const others = [
      { kty: 'OKP', crv: 'Ed25519', x: 'AAAA' },
      { ...second.jwk, use: 'enc' },
      { kty: 'oct', k: Buffer.from(SECRET).toString('base64url') },
      { kid: 7 },
    ];
    const provider = await startProvider(t, { body: keySet(p521, ...others.map((jwk) => ({ jwk })), first) });
    for (const [source, warning] of [
      [file(keySet(p521, first)), /skipping JWT key "large"/],
      [file(p521.pem + first.pem), /skipping JWT key 1/],
      [provider.url, /skipping JWT key 4: it is a secret/],
    ]) {
      const server = await startServer(t, { args: ['--jwt-keys', source] });
      await until('the warning', () => warning.test(server.output()));
      assert.deepEqual([await accepts(server, first), await accepts(server, second)], [true, false]);
      for (const forged of [token({}), token({}, 'EdDSA', generateKeyPairSync('ed25519').privateKey)]) {
        assert.equal((await post(server, '/api/auth', { token: forged })).status, 401);
      }
    }
  });

  test('a single key, and certificates by key id, are read too', async (t) => {
    const certificate = execFileSync(
      'openssl',
      ['req', '-x509', '-subj', '/CN=test', '-key', file(first.privateKey.export({ type: 'pkcs8', format: 'pem' }))],
      { encoding: 'utf8' },
    );
    for (const json of [first.jwk, { first: certificate }]) {
      assert.ok(await accepts(await startServer(t, { args: ['--jwt-keys', file(JSON.stringify(json))] }), first));
    }
  });

  test('having no usable key stops the start', async (t) => {
    const url = async (answer) => (await startProvider(t, answer)).url;
    for (const [source, message] of [
      [file(keySet(p521)), /no usable key; key "large": .*P-256/],
      [file(p521.pem), /no usable key/],
      [file(newKey('bitcoin', 'secp256k1').pem), /no usable key/],
      [await url({ status: 404 }), /--jwt-keys: it answered 404/],
      [await url({ status: 301, headers: { location: '/moved' } }), /redirects to "\/moved"/],
      [await url({ body: '{"jwks_uri":"/keys"}' }), /OpenID configuration; give its keys, "\/keys"/],
      [await url({ body: ' '.repeat(2 ** 21) }), /length limit/],
    ]) {
      await assert.rejects(startServer(t, { args: ['--jwt-keys', source] }), message);
    }
  });

  test('config hides the path of the URL', () => {
    assert.match(
      tickseal(['config', '--jwt-keys', 'https://login.example/keys?key=hunter2']).stdout,
      /jwt-keys = "https:\/\/login.example\/\(hidden\)"/,
    );
  });
});
