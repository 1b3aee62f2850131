// The HTTPS port with the operator's own certificate, and connections that stall on either port.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { connect } from 'node:tls';
import { Wire } from '../hub/support/wire.mjs';
import { uclient } from '../relay/peers.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { privateAuthority } from './authority.mjs';
import { curl, logged } from './outside.mjs';

const authority = privateAuthority();
const ca = readFileSync(authority.root);
const own = authority.issue('localhost');
const BINDING = Buffer.from(`000100002112a442${'00'.repeat(12)}`, 'hex');

async function startHttps(t, ...args) {
  const server = await startServer(t, { args: ['--https-port', '0', ...own.args, ...args] });
  await logged(server, /redirects to HTTPS/);
  return { ...server, httpsPort: server.httpPort, httpPort: Number(server.output().match(/port (\d+) redirects/)[1]) };
}

async function opened(t, socket, event = 'connect') {
  t.after(() => socket.destroy());
  socket.ended = new Promise((resolve) => socket.on('error', () => {}).on('close', resolve));
  await once(socket, event);
  return socket;
}
const plain = (t, port, options) => opened(t, connectTcp({ host: '127.0.0.1', port, ...options }));
const secure = (t, port, options) =>
  opened(t, connect({ host: '127.0.0.1', servername: 'localhost', port, ca, ...options }), 'secureConnect');

function folderWithLargeFile() {
  const [folder, bytes] = [tempDir(), randomBytes(24 << 20)];
  writeFileSync(join(folder, 'large.bin'), bytes);
  return { folder, bytes };
}

describe('HTTPS', { concurrency: true }, () => {
  test('shares its port with TURN, with or without ALPN', async (t) => {
    const server = await startHttps(t, '--turn-user', 'ada:word');
    for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
      for (const ALPNProtocols of [undefined, ['stun.turn']]) {
        const socket = await secure(t, server.httpsPort, { ALPNProtocols, maxVersion });
        // Two requests in the first record must both be answered.
        socket.write(Buffer.concat([BINDING, BINDING]));
        let replies = '';
        socket.setEncoding('hex').on('data', (text) => (replies += text));
        await until('two replies', () => replies.match(/0101....2112a442/g)?.length === 2);
      }
      for (const ALPNProtocols of [undefined, ['h2', 'http/1.1']]) {
        const socket = await secure(t, server.httpsPort, { ALPNProtocols, maxVersion });
        socket.write('GET /health-check HTTP/1.1\r\nHost: localhost\r\n\r\n');
        assert.match(`${await once(socket, 'data')}`, /^HTTP\/1\.1 200/);
      }
    }
    const { sent, received } = await uclient(['-S', '-t', '-y', '-u', 'ada', '-w', 'word'], server.httpsPort);
    assert.deepEqual([sent > 0, received], [true, sent]);
  });

  test('is where plain HTTP leads, whatever host a request names', async (t) => {
    const server = await startHttps(t);
    const target = (...args) =>
      curl({}, '-w', '%{redirect_url}', `http://127.0.0.1:${server.httpPort}//x?y=1`, ...args);
    assert.equal(await target(), `${server.url}//x?y=1`);
    assert.equal(await target('-H', 'Host: elsewhere.test'), `${server.url}//x?y=1`);
  });

  test('is served on both families once it listens on every interface', async (t) => {
    const { httpsPort } = await startHttps(t, '--listen', '0.0.0.0');
    for (const [host, family] of [
      ['127.0.0.1', '01'],
      ['::1', '02'],
    ]) {
      const socket = await secure(t, httpsPort, { host });
      socket.write(BINDING);
      assert.match((await once(socket, 'data'))[0].toString('hex'), new RegExp(`^0101.{36}0020.{4}00${family}`));
    }
  });

  test('carries a large file whole', async (t) => {
    const { folder, bytes } = folderWithLargeFile();
    const server = await startHttps(t, '--web-root', folder);
    const copy = join(tempDir(), 'copy');
    await curl({}, '--cacert', authority.root, '--limit-rate', '12M', '-o', copy, `${server.url}/large.bin`);
    assert.ok(readFileSync(copy).equals(bytes));
  });

  test('gives a hub client that paused every message, the last one too, and says when it stops', async (t) => {
    const server = await startHttps(t, '--no-rate-limits', '--max-message-size', '8MiB');
    const [sender, receiver] = await Promise.all([1, 2].map(() => Wire.logIn(server, {}, { ca, family: 4 })));
    await receiver.subscribe('e');
    receiver.socket.pause();
    const messages = Array.from({ length: 200 }, (_, index) => JSON.stringify(`${index}`.padEnd(50_001, 'x')));
    for (const data of messages) sender.send('EVENT.EMIT', { name: 'e', data });
    await sender.subscribe('all sent');
    receiver.socket.resume();
    for (const data of messages) assert.ok((await receiver.expect('EVENT.EMIT')).data === data);
    await server.stop();
    assert.equal((await receiver.closed).code, 1001);
  });

  test('warns of files that browsers will refuse, and takes them with a BOM', async (t) => {
    const expired = authority.issue('localhost', { from: -2, to: -1 });
    for (const file of [expired.cert, expired.key])
      writeFileSync(file, `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`);
    await logged(
      await startServer(t, { args: ['--https-port', '0', ...expired.args] }),
      /WARN the certificate in .* expired on/,
    );
    await logged(
      await startHttps(t, '--listen', '127.0.0.1', '--public-ip', '127.0.0.1', '--domain', 'game.test'),
      /WARN .* is not valid for game\.test/,
    );
  });

  test('says in one line what a setting lacks', async (t) => {
    const { httpsPort } = await startHttps(t);
    const cases = [
      [['--https-port', '0'], /needs a certificate/],
      [['--https-port', `${httpsPort}`, ...own.args], /is in use.*--https-port/],
      [['--domain', 'https://game.test'], /without https:\/\//],
      [['--acme-directory', 'http://127.0.0.1/dir'], /https:\/\/ URL/],
    ];
    for (const [args, message] of cases) {
      const { status, stderr } = tickseal([
        'serve',
        '--http-port',
        '0',
        '--turn-port',
        '0',
        '--data-dir',
        tempDir(),
        ...args,
      ]);
      assert.notEqual(status, 0);
      assert.match(stderr, message);
      assert.doesNotMatch(stderr.trim(), /\n/);
    }
  });

  test('closes connections that stall at any stage, on both ports', async (t) => {
    const server = await startHttps(t, '--web-root', folderWithLargeFile().folder);
    const files = () => readdirSync(`/proc/${server.pid}/fd`).length;
    const before = files();
    const stalls = [
      [plain, server.httpPort, ''],
      [plain, server.httpPort, 'GET / HTTP/1.1\r\nHost'],
      [plain, server.httpsPort, ''],
      [plain, server.httpsPort, '\x16\x03\x01\x02'],
      [secure, server.httpsPort, ''],
      [secure, server.httpsPort, '\0\x01'],
      [secure, server.httpsPort, 'GET /health-check HTTP/1.1\r\nHost: x\r\n\r\n'],
      [
        secure,
        server.httpsPort,
        'POST /api HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{',
      ],
    ];
    const sockets = await Promise.all(stalls.map(([open, port]) => open(t, port)));
    sockets.forEach((socket, index) => socket.resume().write(stalls[index][2]));
    // One that keeps sending, but never ends its head, and one that never reads its answer.
    const [dripping, deaf] = await Promise.all([secure(t, server.httpsPort), secure(t, server.httpsPort)]);
    dripping.resume().write('GET /');
    const drip = setInterval(() => dripping.write('x'), 500);
    t.after(() => clearInterval(drip));
    deaf.pause().write('GET /large.bin HTTP/1.1\r\nHost: x\r\n\r\n');

    await until(
      'the server to close them all',
      () => [...sockets, dripping].every(({ closed }) => closed) && files() <= before,
      120_000,
    );
  });

  test('bounds the connections of one address that have asked nothing, and serves others', async (t) => {
    const { httpPort, url } = await startServer(t);
    const sockets = [];
    for (let count = 0; count < 520; count++)
      sockets.push((await plain(t, httpPort, { localAddress: '127.0.0.2' })).resume());
    await Promise.all(sockets.slice(512).map(({ ended }) => ended));
    assert.equal(sockets.filter(({ closed }) => closed).length, 8);
    assert.equal((await fetch(`${url}/health-check`)).status, 200);
  });
});
