// What Let's Encrypt does and Debian's pebble does not: renewal information (RFC 9773), and pausing an
// account. A proxy before pebble adds both.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { X509Certificate, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { startPebble } from './authority.mjs';
import { logged } from './outside.mjs';

const DAY = 86_400_000;
const days = (from, to) => ({
  start: new Date(Date.now() + from * DAY).toISOString(),
  end: new Date(Date.now() + to * DAY).toISOString(),
});

/** `window` gives a certificate's window, and `refuse` may give a problem for a new order. */
async function setUp(t, { window = () => days(58, 60), refuse = () => {} }) {
  // An address of its own, since pebble's ports are fixed.
  const ip = `127.${randomInt(1, 255)}.${randomInt(1, 255)}.1`;
  const pebble = await startPebble(
    t,
    { prefix: [], sh: (script) => execFileSync('sh', ['-ec', script], { stdio: 'pipe' }) },
    ip,
    { checksNames: false },
  );
  const [cert, key, ca] = [pebble.tls.cert, pebble.tls.key, pebble.env.SSL_CERT_FILE].map((path) => readFileSync(path));
  const [asked, orders] = [[], []];

  async function answer(incoming, response) {
    const { method, url, headers } = incoming;
    const reply = (status, headers, body) => response.writeHead(status, headers).end(body);
    if (url.startsWith('/ari/')) {
      asked.push(url.slice('/ari/'.length));
      return reply(200, { 'retry-after': '21600' }, JSON.stringify({ suggestedWindow: window(asked.length) }));
    }
    const sent = await buffer(incoming);
    let added = url === '/dir' && { renewalInfo: `https://${headers.host}/ari` };
    if (url === '/order-plz') {
      const order = JSON.parse(Buffer.from(JSON.parse(sent).payload, 'base64url'));
      orders.push(order);
      const problem = refuse(order);
      if (problem)
        return reply(problem.status, { 'content-type': 'application/problem+json' }, JSON.stringify(problem));
      added = { replaces: order.replaces };
    }
    const [upstream] = await once(
      request({ host: ip, port: 14000, path: url, method, headers, ca }).end(sent),
      'response',
    );
    const body = await buffer(upstream);
    delete upstream.headers['content-length'];
    reply(upstream.statusCode, upstream.headers, added ? JSON.stringify({ ...JSON.parse(body), ...added }) : body);
  }
  const proxy = createServer({ cert, key }, (incoming, response) =>
    answer(incoming, response).catch(() => response.destroy()),
  ).listen(0, ip);
  t.after(() => proxy.close().closeAllConnections());
  await once(proxy, 'listening');

  const env = { ...pebble.env, TICKSEAL_ACME_DIRECTORY: `https://${ip}:${proxy.address().port}/dir` };
  const args = ['--domain', 'game.test', '--listen', '127.0.0.1', '--public-ip', '127.0.0.1', '--https-port', '0'];
  return { pebble, asked, orders, start: (dataDir) => startServer(t, { env, args, dataDir }) };
}

/** As RFC 9773 §4.1 has it, from what OpenSSL reads in the certificate. */
function idOfStored({ dataDir }) {
  const path = join(dataDir, 'certificate.pem');
  const issuer = execFileSync('openssl', ['x509', '-in', path, '-noout', '-ext', 'authorityKeyIdentifier'], {
    encoding: 'utf8',
  }).match(/(\w\w:){19}\w\w/)[0];
  const serial = new X509Certificate(readFileSync(path)).serialNumber.replace(/^[89A-F]/, '00$&');
  return [issuer.replaceAll(':', ''), serial].map((hex) => Buffer.from(hex, 'hex').toString('base64url')).join('.');
}

const suggestions = (server, count) => logged(server, new RegExp(`(the authority suggests renewing[^]*){${count}}`));

describe('ACME', { concurrency: true }, () => {
  test('renews early when the authority says so, and names the certificate that it replaces', async (t) => {
    const { pebble, asked, orders, start } = await setUp(t, {
      window: (count) => (count === 2 ? days(-2, -1) : days(58, 60)),
    });
    const first = await start();
    await suggestions(first, 1);
    await first.stop();
    const old = idOfStored(first);
    assert.deepEqual([asked, pebble.issued()], [[old], 1]);

    const second = await start(first.dataDir);
    await suggestions(second, 2);
    assert.deepEqual(asked, [old, old, idOfStored(second)]);
    assert.deepEqual(
      orders.map(({ replaces }) => replaces),
      [undefined, old],
    );
  });

  test('orders plainly if the authority refuses a replacement, and does not renew without end', async (t) => {
    const problem = { status: 409, type: 'urn:ietf:params:acme:error:alreadyReplaced' };
    const { pebble, orders, start } = await setUp(t, {
      window: () => days(-2, -1),
      refuse: ({ replaces }) => replaces && problem,
    });
    const server = await start();
    await suggestions(server, 2);
    await server.stop();
    assert.deepEqual([orders.map(({ replaces }) => Boolean(replaces)), pebble.issued()], [[false, true, false], 2]);
    assert.equal(server.output().match(/ordering a certificate/g).length, 2);
  });

  test('tells a paused account to unpause, and keeps the link from strangers', async (t) => {
    const detail =
      'Your account is temporarily prevented from requesting certificates for game.test and possibly others. Please visit: https://portal.test/sfe/v1/unpause?jwt=a.b.c';
    const { start } = await setUp(t, {
      refuse: () => ({ status: 429, type: 'urn:ietf:params:acme:error:rateLimited', detail }),
    });
    const server = await start();
    await logged(server, /no certificate was issued/);
    assert.match(server.output(), /the account is paused.*open the authority's link.*unpause\?jwt=a\.b\.c/);
    const page = async () =>
      (await fetch(`http://127.0.0.1:${server.output().match(/port (\d+) redirects/)[1]}/`)).text();
    await until('the reason on the plain port', async () => /paused/.test(await page()));
    assert.doesNotMatch(await page(), /a\.b\.c/);
  });
});
