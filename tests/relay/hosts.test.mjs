// The relay on hosts and networks as people really have them.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { logged, runOn } from '../deploy/outside.mjs';
import { metrics } from '../support/operator.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { SERVER_IP, internet } from './network.mjs';
import { certificate, run, tlsPort, turnServer, udpSocket } from './peers.mjs';

const beside = (file) => fileURLToPath(new URL(file, import.meta.url));

describe('the relay', { concurrency: true }, () => {
  test('tells libnice its public address', async (t) => {
    const {
      server: machine,
      homes: [home],
    } = internet(t, { open: [3478] });
    await startServer(t, { prefix: machine.prefix, turnPort: 3478, args: ['--public-ip', SERVER_IP] });
    const { stdout, stderr } = await runOn(home, ['python3', beside('libnice_gather.py'), SERVER_IP, '3478']);
    assert.match(stdout, / 192\.0\.2\.2 \d+ typ srflx/, stdout + stderr);
  });

  test("sets Don't Fragment on nothing that it sends to clients or peers", async (t) => {
    const {
      server: machine,
      homes: [home],
      backbone,
    } = internet(t, { open: [3478, '49152-65535'] });
    backbone.sh(`nft '
      table ip watch {
        counter to_client {}
        counter to_peer {}
        counter unfragmentable {}
        chain from_server {
          type filter hook prerouting priority raw;
          iifname server udp sport 3478 counter name to_client
          iifname server udp sport 49152-65535 counter name to_peer
          iifname server meta l4proto udp ip frag-off & 0x4000 != 0 counter name unfragmentable
        }
      }'`);
    await startServer(t, {
      prefix: machine.prefix,
      turnPort: 3478,
      args: ['--public-ip', SERVER_IP, '--turn-secret', 'secret'],
    });
    const [program, ...args] = [
      ...home.prefix,
      'turnutils_uclient',
      '-W',
      'secret',
      '-u',
      'ada',
      '-c',
      '-X',
      '-n',
      '3',
      '-e',
      '198.51.100.2',
      SERVER_IP,
    ];
    const client = spawn(program, args, { stdio: 'ignore' });
    t.after(() => client.kill('SIGKILL'));
    const count = (name) => Number(backbone.sh(`nft list counter ip watch ${name}`).match(/packets (\d+)/)[1]);
    await until('packets to the client and the peer', () => count('to_client') > 0 && count('to_peer') > 0);
    assert.equal(count('unfragmentable'), 0);
  });

  test('says which limits cut its UDP buffers, and counts what the kernel drops', async (t) => {
    const library = join(tempDir(), 'small_buffers.so');
    await run('clang', ['-shared', '-fPIC', '-o', library, beside('small_buffers.c')]);
    const server = await startServer(t, { args: ['--listen', '0.0.0.0'], env: { LD_PRELOAD: library } });
    await logged(server, /from 4096 to 208 KiB.*sysctl -w net\.core\.rmem_max=4194304 net\.core\.wmem_max=4194304/);

    const [socket, sent] = [await udpSocket(t), 2000];
    process.kill(server.pid, 'SIGSTOP');
    await until('the server to pause', () => /\) T /.test(readFileSync(`/proc/${server.pid}/stat`, 'utf8')));
    for (let i = 0; i < sent; i++)
      await new Promise((done) => socket.send(Buffer.alloc(1000, 0xff), server.turnPort, '127.0.0.1', done));
    process.kill(server.pid, 'SIGCONT');
    await until('every datagram to be counted', async () => {
      const all = await metrics(server);
      const [lost, read] = ['receive_buffer', 'malformed'].map(
        (reason) => all[`tickseal_relay_dropped_total{reason="${reason}"}`],
      );
      return lost > 0 && lost + read === sent;
    });
    await logged(server, /lost packets to a full UDP buffer/);
  });

  test('is listed at --turn-host, and over TLS only if the certificate has that name', async (t) => {
    const start = (host) =>
      startServer(t, {
        args: [
          '--turn-host',
          host,
          '--listen',
          '127.0.0.1',
          '--public-ip',
          '127.0.0.1',
          ...certificate('*.game.test').args,
        ],
      });
    const plain = (host, { turnPort }) =>
      ['udp', 'tcp'].map((transport) => `turn:${host}:${turnPort}?transport=${transport}`);
    const [named, numbered] = await Promise.all([start('Turn.Game.Test'), start('::1')]);
    assert.deepEqual((await turnServer(named)).urls, [
      ...plain('turn.game.test', named),
      `turns:turn.game.test:${tlsPort(named)}?transport=tcp`,
    ]);
    assert.deepEqual((await turnServer(numbered)).urls, plain('[::1]', numbered));
    await logged(numbered, /the certificate is not valid for \[::1\].*--turn-host/);
    assert.doesNotMatch(named.output(), /not valid/);
  });
});
