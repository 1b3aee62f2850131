// Other people's TURN clients against the built binary.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { startServer } from '../support/server.mjs';
import { certificate, echo, run, tlsPort, turnServer, uclient } from './peers.mjs';

test('turnutils_uclient loses nothing', { concurrency: true }, async (t) => {
  const allowed = ['--allow-peer', '127.0.0.1,::1'];
  const server = await startServer(t, { args: ['--turn-secret', 'secret', ...allowed, ...certificate().args] });
  const transports = { UDP: [server.turnPort], TCP: [server.turnPort, '-t'], TLS: [tlsPort(server), '-t', '-S'] };
  const [v4, v6] = [
    ['-X', '-e', '127.0.0.1', '-r', `${await echo(t, '127.0.0.1')}`],
    ['-x', '-e', '::1', '-r', `${await echo(t, '::1')}`],
  ];
  const routes = {
    'IPv4 to IPv4': ['127.0.0.1', ...v4],
    'IPv4 to IPv6': ['127.0.0.1', ...v6],
    'IPv6 to IPv4': ['::1', ...v4],
    'IPv6 to IPv6': ['::1', ...v6],
    'relay to relay': ['127.0.0.1', '-y'],
    'relay to relay on IPv6': ['::1', '-y', '-x'],
  };
  const cases = [];
  for (const [transport, [port, ...how]] of Object.entries(transports)) {
    for (const [route, [ip, ...where]] of Object.entries(routes)) {
      for (const [framing, ...what] of [['channels'], ['Send', '-s']]) {
        cases.push(
          t.test(`${transport}, ${route}, ${framing}, 101 bytes`, async () => {
            const { sent, received, stdout } = await uclient(
              ['-W', 'secret', '-u', 'ada', '-l', '101', ...how, ...where, ...what],
              port,
              ip,
            );
            assert.ok(sent >= 10 && received === sent, stdout);
          }),
        );
      }
    }
  }
  await Promise.all(cases);
});

test('aioice connects through the relay with default settings', async (t) => {
  const server = await startServer(t);
  const { username, credential } = await turnServer(server);
  const script = fileURLToPath(new URL('aioice_pair.py', import.meta.url));
  for (const transport of ['udp', 'tcp']) {
    // Debian's own Python is the one that sees Debian's packages.
    const { stdout } = await run('/usr/bin/python3', [script, `${server.turnPort}`, transport, username, credential], {
      timeout: 60_000,
    });
    assert.equal(stdout, 'relay relay ping pong\n');
  }
});
