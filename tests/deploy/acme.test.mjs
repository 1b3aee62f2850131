// --domain against pebble, each test on a machine of its own that has only loopback.

import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { host } from '../relay/network.mjs';
import { binary, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { startPebble } from './authority.mjs';
import { curl, doctor, logged, runOn } from './outside.mjs';

async function setUp(t, options) {
  const machine = host(t);
  machine.setNames({ 'game.test': '127.0.0.1', 'www.game.test': '127.0.0.1' });
  const pebble = await startPebble(t, machine, '127.0.0.1', options);
  const start = ({ domain = 'game.test', env, dataDir } = {}) =>
    startServer(t, {
      prefix: machine.prefix,
      httpPort: 80,
      turnPort: 3478,
      dataDir,
      args: ['--domain', domain],
      env: { ...pebble.env, ...env },
    });
  const get = (url, ...args) => curl(machine, '--cacert', pebble.root, url, ...args);
  return { machine, pebble, start, get };
}

describe('--domain', { concurrency: true }, () => {
  test('gets a certificate, keeps it for the next start, and orders anew for another name or directory', async (t) => {
    const { pebble, start, get } = await setUp(t);
    const first = await start();
    const { dataDir } = first;
    await logged(first, /got a certificate for game\.test, valid until/);
    assert.equal(first.url, 'https://game.test');
    const { iceServers } = JSON.parse(await get('https://game.test/v1/ice'));
    const urls = [
      'stun:game.test:3478',
      'turn:game.test:3478?transport=udp',
      'turn:game.test:3478?transport=tcp',
      'turns:game.test:443?transport=tcp',
    ];
    assert.deepEqual(
      iceServers.flatMap(({ urls }) => urls),
      urls,
    );
    assert.equal(
      await get('http://game.test/a?b=c', '-w', '%{http_code} %{redirect_url}'),
      '308 https://game.test/a?b=c',
    );
    assert.equal(await first.stop(), 0);
    for (const name of ['certificate.pem', 'acme-account-key'])
      assert.equal(statSync(join(dataDir, name)).mode & 0o077, 0);

    const second = await start({ dataDir });
    assert.match(await get('https://game.test/v1/keys'), /"keys"/);
    await second.stop();
    assert.doesNotMatch(second.output(), /ordering/);

    const third = await start({ dataDir, domain: 'game.test,www.game.test' });
    await logged(third, /got a certificate/);
    assert.match(await get('https://www.game.test/v1/keys'), /"keys"/);
    await third.stop();
    assert.equal(pebble.issued(), 2);

    // The old certificate serves on while the new directory is out of reach.
    const fourth = await start({ dataDir, env: { TICKSEAL_ACME_DIRECTORY: 'https://127.0.0.1:14001/dir' } });
    await logged(fourth, /the authority cannot be reached \(Connection refused.*--acme-directory/);
    assert.match(await get('https://game.test/v1/keys'), /"keys"/);
  });

  test('explains a failed order in the log, on port 80 and to doctor, and tries again', async (t) => {
    const { machine, pebble, start, get } = await setUp(t);
    // This machine has no route there.
    machine.setNames({ 'game.test': '192.0.2.9', 'other.test': '127.0.0.1' });
    const server = await start();
    await logged(
      server,
      /no certificate was issued for game\.test: this server was not found on port 443.*The authority says.*Next try in 5s/,
    );
    assert.match(
      await get('http://other.test/', '-w', '%{http_code}'),
      /no certificate yet: this server was not found on port 443.*\n503$/,
    );
    assert.match(
      (await doctor(machine, 'other.test', pebble.root)).faults.certificate,
      /^failed: .*this server was not found on port 443/,
    );
    assert.match(
      (await doctor(machine, 'http://other.test', pebble.root)).faults.certificate,
      /^failed: .*this server was not found on port 443/,
    );
    assert.equal((await runOn(machine, [binary, 'health'])).status, 0);

    machine.setNames({ 'game.test': '127.0.0.1' });
    await logged(server, /got a certificate/);
    assert.match(await get('https://game.test/v1/keys'), /"keys"/);
    await server.stop();
    assert.equal((await runOn(machine, [binary, 'health'])).status, 1);
  });

  test('renews while it runs, and replaces a damaged file', async (t) => {
    const { start, get } = await setUp(t, { lifetimeSeconds: 12 });
    const first = await start();
    await logged(first, /got a certificate/);
    const serial = async () =>
      (await get('https://game.test/health-check', '-w', '%{certs}')).match(/Serial Number:(.*)/)?.[1];
    const old = await until('a certificate', serial);
    await until('another certificate', async () => ![old, undefined].includes(await serial()));
    await first.stop();

    const path = join(first.dataDir, 'certificate.pem');
    writeFileSync(path, readFileSync(path).subarray(0, 400));
    await logged(await start({ dataDir: first.dataDir }), /certificate\.pem is of no use[^]*got a certificate/);
  });

  test('takes the public address from the flag, else the domain as it changes, else the interface', async (t) => {
    const machine = host(t);
    machine.sh(
      'ip link add inner type veth peer name outer; ip address add 10.0.0.7/24 dev inner; ip link set inner up; ip link set outer up',
    );
    machine.setNames({ 'game.test': '203.0.113.5' });
    const env = { TICKSEAL_ACME_DIRECTORY: 'https://127.0.0.1:14000/dir' };
    const start = (...args) =>
      startServer(t, { prefix: machine.prefix, env, args: ['--https-port', '0', '--domain', ...args] });
    await logged(
      await start('game.test', '--public-ip', '203.0.113.9'),
      /INFO the public address is 203\.0\.113\.9, from --public-ip/,
    );
    await logged(
      await start('unknown.test'),
      /WARN the public address 10\.0\.0\.7, from the network interface, is private/,
    );
    const server = await start('game.test', '--turn-user', 'ada:word');
    await logged(server, /the public address is 203\.0\.113\.5, from game\.test/);
    machine.setNames({ 'game.test': '203.0.113.6' });
    await logged(server, /the public address is 203\.0\.113\.6, from game\.test/);
    const { stdout } = await runOn(
      machine,
      `turnutils_uclient -v -y -c -n 1 -u ada -w word -p ${server.turnPort} 127.0.0.1`.split(' '),
    );
    assert.match(stdout, /relay addr: 203\.0\.113\.6:/);
  });
});
