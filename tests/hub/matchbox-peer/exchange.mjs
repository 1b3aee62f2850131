// Real matchbox_socket peers. scripts/slow/hub-matchbox builds the peer and runs this.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, startServer } from '../../support/server.mjs';
import { until } from '../../support/wait.mjs';

test('two matchbox_socket peers exchange data', async (t) => {
  const program = join(root, 'target/debug/matchbox-peer');
  assert.ok(existsSync(program), `${program} is missing; scripts/slow/hub-matchbox builds it`);

  // The peers use every interface but loopback. So they get a network of their own, with one,
  // and with the route that their mDNS socket needs. It leads nowhere.
  const setUp =
    'ip link set lo up && ip link add near type veth peer name far && ip address add 10.0.0.1/24 dev near && ip link set near up && ip link set far up && ip route add default dev near && exec "$@"';
  const server = await startServer(t, {
    args: ['--listen', '10.0.0.1'],
    prefix: ['unshare', '--map-root-user', '--net', 'sh', '-c', setUp, 'sh'],
  });
  const [ann, bob] = ['ann', 'bob'].map((greeting) => {
    const command = [
      program,
      `ws://10.0.0.1:${server.httpPort}/v1/matchbox/game?next=2`,
      `stun:10.0.0.1:${server.turnPort}`,
      greeting,
    ];
    const child = spawn(
      'nsenter',
      ['--target', `${server.pid}`, '--user', '--net', '--preserve-credentials', ...command],
      { stdio: ['ignore', 'pipe', 'inherit'] },
    );
    t.after(() => child.kill());
    const peer = { child, said: '' };
    child.stdout.on('data', (text) => (peer.said += text));
    return peer;
  });
  await until('both greetings', () => ann.said && bob.said);
  assert.deepEqual([ann.said, bob.said], ['heard bob\n', 'heard ann\n']);
  bob.child.kill();
  await until('the departure', () => ann.said.endsWith('a peer left\n'));
});
