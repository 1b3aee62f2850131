// `tickseal doctor`, from a home, on a server behind 1:1 NAT with one thing wrong at a time.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { SERVER_IP, internet } from '../relay/network.mjs';
import { metrics } from '../support/operator.mjs';
import { binary, root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { privateAuthority } from './authority.mjs';
import { curl, doctor, runOn } from './outside.mjs';

const authority = privateAuthority();
const good = authority.issue('game.test');
const ALL_PORTS = [80, 443, 3478, '49152-65535'];

function network(t, { open = ALL_PORTS, homeRules } = {}) {
  const { server: machine, homes: [home] } = internet(t, { open, homeRules });
  for (const each of [machine, home]) each.setNames({ 'game.test': SERVER_IP });
  return { machine, home, examine: (url = 'https://game.test') => doctor(home, url, authority.root) };
}

async function deploy(t, { args = [], certificate = good, ...options } = {}) {
  const net = network(t, options);
  await startServer(t, { prefix: net.machine.prefix, httpPort: 80, turnPort: 3478, args: ['--domain', 'game.test', ...certificate.args, ...args] });
  return net;
}

/** The server behind deploy/nginx.conf, after `edit` has changed that. */
async function deployBehindNginx(t, { edit = (text) => text, publicIp = SERVER_IP } = {}) {
  const net = network(t);
  await startServer(t, { prefix: net.machine.prefix, httpPort: 8080, turnPort: 3478, args: ['--public-ip', publicIp, '--trusted-proxy', '127.0.0.1'] });
  const site = readFileSync(join(root, 'deploy/nginx.conf'), 'utf8').replace(/\S+fullchain\.pem/, good.cert).replace(/\S+privkey\.pem/, good.key);
  const folder = tempDir();
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`).join(' ');
  const config = `daemon off; master_process off; user root; pid ${folder}/pid; events {} http { access_log off; ${paths} ${edit(site)} }`;
  writeFileSync(join(folder, 'nginx.conf'), config.replaceAll('game.example', 'game.test'));
  const [program, ...args] = [...net.machine.prefix, 'nginx', '-e', 'stderr', '-c', join(folder, 'nginx.conf')];
  const nginx = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  t.after(() => nginx.kill('SIGKILL'));
  await until('nginx', () => curl(net.home, '--cacert', authority.root, 'https://game.test/v1/keys'));
  return net;
}

function assertFaults({ faults }, expected) {
  assert.deepEqual(Object.keys(faults), Object.keys(expected), JSON.stringify(faults));
  for (const [name, pattern] of Object.entries(expected)) assert.match(faults[name], pattern);
}

describe('doctor', { concurrency: 4 }, () => {
  test('passes a good deployment, however often it runs', async (t) => {
    const { home, examine } = await deploy(t, { args: ['--max-allocations', '6'] });
    const names = ['dns', 'connect', 'certificate', 'http', 'redirect', 'clock', 'hub', 'credentials', 'stun', 'relay-udp', 'relay-tcp', 'relay-tls', 'public-address', 'relay-ports'];
    for (let run = 0; run < 3; run++) assert.deepEqual(await examine(), { ok: true, names, faults: {} });
    const { stdout } = await runOn(home, [binary, 'doctor', 'game.test'], { SSL_CERT_FILE: authority.root });
    assert.match(stdout, /^ok +dns +game\.test is 203\.0\.113\.1\n[^]*\nhttps:\/\/game\.test is ready for players\.\n$/);
    assertFaults(await examine('http://game.test'), { certificate: /only redirects.*doctor https:\/\/game\.test/ });
    assertFaults(await examine('https://unknown.test'), { dns: /does not resolve.*A record/ });
  });

  test('names blocked UDP', async (t) => {
    const { examine } = await deploy(t, { homeRules: 'meta l4proto udp drop' });
    const blocked = /^failed: UDP port 3478 of game\.test is blocked.*open UDP 3478/;
    assertFaults(await examine(), { stun: blocked, 'relay-udp': blocked, 'relay-ports': /^warning/ });
  });

  test('only warns of closed relay ports, and of a closed port 80', async (t) => {
    const report = await (await deploy(t, { open: [443, 3478] })).examine();
    assertFaults(report, { redirect: /^warning.*open TCP 80/, 'relay-ports': /^warning.*--relay-ports/ });
    assert.ok(report.ok);
  });

  for (const wrong of ['203.0.113.99', '10.9.0.2']) {
    const fault = new RegExp(`^failed: the public address is wrong: players are sent to ${wrong},.*--public-ip ${SERVER_IP}$`);
    test(`names the wrong public address ${wrong}`, async (t) => {
      assertFaults(await (await deploy(t, { args: ['--public-ip', wrong] })).examine(), { 'public-address': fault });
    });
  }

  test('names a wrong public address that /v1/ice gives out', async (t) => {
    const { examine } = await deployBehindNginx(t, { publicIp: '203.0.113.99' });
    assertFaults(await examine(), { 'public-address': /^failed: .*sent to 203\.0\.113\.99,.*--public-ip 203\.0\.113\.1$/ });
  });

  test('names a stale record', async (t) => {
    const { home, examine } = await deploy(t);
    home.setNames({ 'game.test': [SERVER_IP, '192.0.2.2'] });
    assert.match((await examine()).faults.connect, /^failed: .*remove the name's record for 192\.0\.2\.2/);
  });

  test('warns that it tries no firewall where the name leads to loopback', async (t) => {
    const { machine } = await deploy(t, { args: ['--public-ip', SERVER_IP] });
    machine.setNames({ 'game.test': '127.0.0.1' });
    assert.match((await doctor(machine, 'https://game.test', authority.root)).faults.dns, /^warning: .*another machine/);
  });

  test('leaves no allocation behind when the quota runs out', async (t) => {
    const server = await startServer(t, { args: ['--max-allocations', '1'] });
    assert.match((await doctor({}, server.url)).faults['relay-udp'], /error 486/);
    assert.equal((await metrics(server)).tickseal_relay_allocations, 0);
  });

  test('tries every relay of a cluster, and blames only the one that is silent', async (t) => {
    const server = await startServer(t);
    const proxy = createServer(async ({ url }, response) => {
      const text = await (await fetch(server.url + url)).text();
      response.end(text.replace('"turn:', `"turn:127.0.0.2:${server.turnPort}?transport=udp","turn:`));
    }).listen(0, '127.0.0.1');
    t.after(() => proxy.close());
    await once(proxy, 'listening');
    const { names, faults } = await doctor({}, `http://127.0.0.1:${proxy.address().port}`);
    assert.match(faults['relay-udp'], /^failed: UDP port \d+ of 127\.0\.0\.2 gives no answer/);
    assert.deepEqual([names.filter((name) => name.startsWith('relay-')), faults['public-address']], [['relay-udp', 'relay-udp', 'relay-tcp'], undefined]);
  });

  const certificates = [
    ['has expired', authority.issue('game.test', { from: -91, to: -1 }), /^failed: the certificate expired on \d{4}-\d\d-\d\d.*renew/],
    ['is about to expire', authority.issue('game.test', { from: -85, to: 5 }), /^warning: .*renewal is overdue/],
    ['is for another name', authority.issue('other.test'), /^failed: the certificate is not for game\.test.*other\.test/],
    ['is not trusted', privateAuthority().issue('game.test'), /^failed: the certificate is not trusted/],
  ];
  for (const [flaw, certificate, fault] of certificates) {
    test(`names a certificate that ${flaw}`, async (t) => {
      assertFaults(await (await deploy(t, { certificate })).examine(), { certificate: fault });
    });
  }

  test('passes deploy/nginx.conf', async (t) => {
    assertFaults(await (await deployBehindNginx(t)).examine(), {});
  });

  test('names a proxy that drops WebSocket upgrades', async (t) => {
    const { examine } = await deployBehindNginx(t, { edit: (text) => text.replace(/proxy_set_header Upgrade .*/, '') });
    assertFaults(await examine(), { hub: /^failed: .*a proxy drops WebSocket upgrades.*Upgrade and Connection headers/ });
  });

  test('takes plain HTTP on loopback, and logs in where it must', async (t) => {
    const users = join(tempDir(), 'users.yml');
    writeFileSync(users, 'ann: {password: right}');
    const { url } = await startServer(t, { args: ['--users-file', users, '--ice-needs-login'] });
    const as = (password) => doctor({}, url, undefined, '--login', JSON.stringify({ username: 'ann', password }));
    assertFaults(await as('right'), {});
    assertFaults(await as('wrong'), { hub: /^failed: the hub refuses/, credentials: /^failed: .*401/ });
    assertFaults(await doctor({}, url), { hub: /^warning.*--login/, credentials: /^warning.*--login/ });
  });

  test('names a wrong clock, and a server that is not running', async (t) => {
    const server = await startServer(t);
    const proxy = createServer(({ url }, response) => {
      request(server.url + url, (answer) => answer.pipe(response.writeHead(answer.statusCode, { date: new Date(Date.now() + 7_230_000).toUTCString() }))).end();
    }).listen(0, '127.0.0.1');
    t.after(() => proxy.close());
    await once(proxy, 'listening');
    assert.match((await doctor({}, `http://127.0.0.1:${proxy.address().port}`)).faults.clock, /^failed: the server's clock is 2h .*ahead of.*set-ntp/);
    await server.stop();
    assertFaults(await doctor({}, server.url), { connect: /^failed: nothing listens/ });
  });

  test('refuses a wrong command line with status 2, and shows no password', () => {
    for (const args of [['ftp://localhost'], ['http://localhost:9', '--login', 'ann:hunter2']]) {
      const { status, stderr } = tickseal(['doctor', ...args]);
      assert.equal(status, 2);
      assert.doesNotMatch(stderr.trim(), /\n|hunter2/);
    }
  });
});
