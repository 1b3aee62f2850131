// The signals that people send to nginx and coturn, and the files that they reload.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { logIn, post } from '../hub/support/clients.mjs';
import { token } from '../hub/support/tokens.mjs';
import { startCluster } from '../support/cluster.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/**
 * Sends a signal, and waits for `count` further lines of the log that match `line`.
 * @param {{ pid: number, output: () => string }} server
 * @param {string} name
 * @param {RegExp} line
 */
async function signal(server, name, line, count = 1) {
  const before = server.output().length;
  process.kill(server.pid, name);
  await until(`${line} after ${name}`, () => {
    // Throws if the server has died.
    process.kill(server.pid, 0);
    return (
      server
        .output()
        .slice(before)
        .split('\n')
        .filter((text) => line.test(text)).length >= count
    );
  });
}

test('SIGHUP reloads users, permissions and JWT keys, and a broken file keeps its old contents', async (t) => {
  const folder = tempDir();
  const [users, permissions, keys, config] = ['users.yml', 'permissions.yml', 'keys.pem', 'tickseal.toml'].map((name) =>
    join(folder, name),
  );
  const pairs = { ann: generateKeyPairSync('ed25519'), bob: generateKeyPairSync('ed25519') };
  function admitOnly(name) {
    writeFileSync(users, `${name}: { password: word }`);
    writeFileSync(
      permissions,
      JSON.stringify({
        record: { '*': { read: `name === '${name}'` } },
        event: { '*': {} },
        rpc: { '*': {} },
        presence: { '*': {} },
      }),
    );
    writeFileSync(keys, pairs[name].publicKey.export({ type: 'spki', format: 'pem' }));
  }
  admitOnly('ann');
  writeFileSync(config, '');
  const server = await startServer(t, {
    args: ['--users-file', users, '--permissions-file', permissions, '--jwt-keys', keys, '--config', config],
  });
  const client = await logIn(t, server, { username: 'ann', password: 'word' }, { maxReconnectAttempts: 0 });
  const logsIn = async (credentials) => (await post(server, '/api/auth', credentials)).status === 200;
  async function assertOnly(admitted) {
    for (const [name, { privateKey }] of Object.entries(pairs)) {
      const mayRead = await client.record.has(name).then(
        () => true,
        () => false,
      );
      const outcomes = [
        await logsIn({ username: name, password: 'word' }),
        await logsIn({ token: token({}, 'EdDSA', privateKey) }),
        mayRead,
      ];
      assert.deepEqual(outcomes, Array(3).fill(name === admitted), name);
    }
  }
  await assertOnly('ann');

  admitOnly('bob');
  await signal(server, 'SIGHUP', /reloaded/, 3);
  await assertOnly('bob');

  writeFileSync(users, 'ann: { password: "${TEST_UNSET}" }');
  writeFileSync(permissions, 'record: [');
  rmSync(keys);
  utimesSync(config, 1, 1);
  await signal(server, 'SIGHUP', /keeping the old contents of|has changed/, 4);
  for (const reason of [
    /users.yml: line 1: .*TEST_UNSET is not set/,
    /permissions.yml: .*line 1/,
    /keys.pem: No such file/,
    /tickseal.toml has changed, and takes effect at a restart/,
  ]) {
    assert.match(server.output(), reason);
  }
  await assertOnly('bob');
});

test('in every role, HUP, USR1, USR2 and WINCH leave the server running, and QUIT stops it in order', async (t) => {
  const { startNode } = await startCluster(t, {
    nodes: 0,
    args: ['--turn-secret', 'secret', '--public-ip', '127.0.0.1', '--listen', '127.0.0.1'],
  });
  for (const role of ['all', 'relay', 'verifier']) {
    const server = await startNode({ args: ['--role', role] });
    process.kill(server.pid, 'SIGWINCH');
    for (const name of ['SIGHUP', 'SIGUSR1', 'SIGUSR2']) await signal(server, name, /reloading/);
    assert.ok((await fetch(`${server.url}/health-check`)).ok, role);
    assert.equal(await server.stop('SIGQUIT'), 0, role);
    assert.match(server.output(), /draining[^]*stopped/);
  }
});

test('the unit reloads with SIGHUP', () => {
  assert.match(readFileSync(join(root, 'deploy/tickseal.service'), 'utf8'), /^ExecReload=kill -HUP \$MAINPID$/m);
});
