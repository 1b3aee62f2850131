// The relay's flags, `/v1/ice` and the log, as an operator meets them.

import assert from 'node:assert/strict';
import { X509Certificate, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { connect } from 'node:tls';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { certificate, tlsPort, turnServer, uclient, udpSocket } from './peers.mjs';

/** Relays from allocation to allocation, and gives the server's error code, or 'relayed'. */
async function attempt(server, ...login) {
  const { sent, received, stdout } = await uclient(['-y', ...login], server.turnPort);
  return sent > 0 && received === sent ? 'relayed' : (stdout.match(/error (\d+)/)?.[1] ?? stdout);
}

const logged = (server, pattern) => until(`${pattern} in the log`, () => pattern.test(server.output()));

describe('the relay', { concurrency: true }, () => {
  test('takes every secret and fixed user, mints from the first secret, and logs none', async (t) => {
    const server = await startServer(t, {
      args: ['--turn-user', 'ada:pass:word,1'],
      env: { TICKSEAL_TURN_SECRET: 'n3w,secret\n0ld-secret' },
    });
    const logins = [
      ['-W', 'n3w,secret', '-u', 'x'],
      ['-W', '0ld-secret', '-u', 'x'],
      ['-u', 'ada', '-w', 'pass:word,1'],
    ];
    assert.deepEqual(await Promise.all(logins.map((login) => attempt(server, ...login))), [
      'relayed',
      'relayed',
      'relayed',
    ]);
    assert.notEqual(await attempt(server, '-W', 'n3w', '-u', 'x'), 'relayed');
    await logged(server, /refused a wrong password/);

    const { username, credential } = await turnServer(server);
    assert.equal(credential, createHmac('sha1', 'n3w,secret').update(username).digest('base64'));
    await server.stop();
    assert.doesNotMatch(server.output(), /n3w|0ld|pass:word/);
  });

  for (const flag of ['--max-allocations', '--max-allocations-per-user', '--max-allocations-per-address']) {
    test(`refuses at ${flag}, and names it in the log`, async (t) => {
      const server = await startServer(t, { args: ['--turn-user', 'ada:word', flag, '1'] });
      assert.equal(await attempt(server, '-u', 'ada', '-w', 'word'), '486');
      await logged(server, new RegExp(`refused .* at ${flag}[: ]`));
    });
  }

  test('keeps its monthly budget across a crash, and says when it is spent', async (t) => {
    const [args, login] = [
      ['--turn-user', 'ada:word', '--monthly-traffic', '1kB'],
      ['-u', 'ada', '-w', 'word'],
    ];
    const first = await startServer(t, { args });
    assert.equal(await attempt(first, ...login), 'relayed');
    await logged(first, /budget of 1\.0 kB for \d{4}-\d\d is spent/);
    assert.equal(await attempt(first, ...login), '486');
    await first.stop('SIGKILL');

    const second = await startServer(t, { args, dataDir: first.dataDir });
    assert.equal(await attempt(second, ...login), '486');
    await logged(second, /is spent/);
    await second.stop();
    const lifted = await startServer(t, { args: [...args, '--no-rate-limits'], dataDir: first.dataDir });
    assert.equal(await attempt(lifted, ...login), 'relayed');
  });

  test('counts a flood, and logs it in one line', async (t) => {
    const server = await startServer(t);
    const socket = await udpSocket(t);
    const binding = Buffer.from(`000100002112a442${'00'.repeat(12)}`, 'hex');
    // Each reply shows that the noise before it has been read.
    for (let round = 0; round < 50; round++) {
      for (let i = 0; i < 40; i++) socket.send(Buffer.alloc(i + 1, 0xff), server.turnPort, '127.0.0.1');
      socket.send(binding, server.turnPort, '127.0.0.1');
      await once(socket, 'message');
    }
    await server.stop();
    const lines = server
      .output()
      .split('\n')
      .filter((line) => line.includes('the relay'));
    assert.equal(lines.length, 1);
    assert.match(lines[0], / dropped_malformed=2000$/);
  });

  test('picks up new certificate files, and keeps the old ones while they are unsound', async (t) => {
    const [files, renewed] = [certificate(), certificate()];
    const fingerprint = ({ cert }) => new X509Certificate(readFileSync(cert)).fingerprint256;
    const [before, after] = [fingerprint(files), fingerprint(renewed)];
    const server = await startServer(t, { args: files.args });
    async function served() {
      const socket = connect({ host: '127.0.0.1', port: tlsPort(server), rejectUnauthorized: false });
      await once(socket, 'secureConnect');
      const { fingerprint256 } = socket.getPeerCertificate();
      socket.destroy();
      return fingerprint256;
    }
    copyFileSync(renewed.cert, files.cert);
    await logged(server, /keeping the old certificate: .* is not a usable key/);
    assert.equal(await served(), before);
    copyFileSync(renewed.key, files.key);
    await until('the new certificate', async () => (await served()) === after);
  });
});

test('a setting that cannot work gives one line, with no secret in it', () => {
  const [{ cert, key }, other] = [certificate(), certificate()];
  writeFileSync(other.cert, 'hunter2');
  const cases = [
    [['--tls-cert', cert], /go together/],
    [['--tls-cert', `${cert}.gone`, '--tls-key', key], /cannot read .*gone/],
    [['--tls-cert', other.cert, '--tls-key', key], /holds no PEM certificate/],
    [['--tls-cert', cert, '--tls-key', other.cert], /holds no unencrypted PEM key/],
    [['--tls-cert', cert, '--tls-key', other.key], /is not a usable key for/],
    [['--turn-user', 'hunter2'], /NAME:PASSWORD/],
    [['--turn-secret', ''], /secret is missing or empty/],
    [['--relay-ports', '9-1'], /no range/],
    [['--monthly-traffic', '0'], /a size above zero/],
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
    assert.doesNotMatch(stderr.trim(), /\n|hunter2/);
  }
});

describe('/v1/ice', { concurrency: true }, () => {
  test('lists UDP and TCP at the public address, and TLS at the name in the certificate', async (t) => {
    for (const [ip, host] of [
      ['127.0.0.1', '127.0.0.1'],
      ['::1', '[::1]'],
    ]) {
      const server = await startServer(t, {
        args: ['--listen', ip, '--public-ip', ip, ...certificate('turn.test').args],
      });
      const at = `${host}:${server.turnPort}`;
      assert.deepEqual((await turnServer(server)).urls, [
        `turn:${at}?transport=udp`,
        `turn:${at}?transport=tcp`,
        `turns:turn.test:${tlsPort(server)}?transport=tcp`,
      ]);
    }
  });

  test('gives an address the same user every time, and only so many times', async (t) => {
    const server = await startServer(t, { args: ['--trusted-proxy', '127.0.0.1'] });
    const from = (ip) => ({ headers: { 'x-forwarded-for': ip } });
    const user = async (ip) => (await turnServer(server, from(ip))).username.split(':')[1];
    assert.equal(await user('2001:db8::1'), await user('2001:db8::2'));
    assert.notEqual(await user('192.0.2.1'), await user('192.0.2.2'));

    let answered = 0;
    while (answered < 5000 && (await fetch(`${server.url}/v1/ice`, from('192.0.2.3'))).status !== 429) answered++;
    assert.ok(answered >= 120 && answered < 5000, `${answered} answers`);
    assert.ok(await user('192.0.2.4'));
  });

  test('may be read by pages of the allowed origins only', async (t) => {
    const server = await startServer(t, { args: ['--allow-origin', 'https://game.test'] });
    const allowed = async (origin) =>
      (await fetch(`${server.url}/v1/ice`, { headers: { origin } })).headers.get('access-control-allow-origin');
    assert.deepEqual(
      [await allowed('https://game.test'), await allowed('https://other.test')],
      ['https://game.test', null],
    );
  });
});
