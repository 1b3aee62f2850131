// Real browsers through the relay.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { isolatedHost } from './network.mjs';
import { run } from './peers.mjs';

test('Chromium and Firefox open a data channel over UDP and TCP, and Chromium over TLS', async (t) => {
  const [program, ...args] = [
    ...isolatedHost(t).prefix,
    process.execPath,
    fileURLToPath(new URL('data_channels.mjs', import.meta.url)),
  ];
  const heard = JSON.parse((await run(program, args)).stdout);
  for (const protocol of ['udp', 'tcp', 'tls']) {
    assert.deepEqual(heard[protocol], [`20001 of b by relay over ${protocol}`, `20001 of a by relay over ${protocol}`]);
  }
});
