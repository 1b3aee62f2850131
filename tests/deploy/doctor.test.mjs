// `tickseal doctor`, from a home, on a server behind 1:1 NAT with one thing wrong at a time.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { SERVER_IP, SERVER_IPV6, host, internet, linkOverIpv6 } from '../relay/network.mjs';
import { metrics } from '../support/operator.mjs';
import { binary, root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { privateAuthority } from './authority.mjs';
import { curl, doctor, logged, runOn } from './outside.mjs';

const authority = privateAuthority();
const good = authority.issue('game.test');
const ALL_PORTS = [80, 443, 3478, '49152-65535'];
const CDN_IP = '198.51.100.2';

function network(t, { open = ALL_PORTS, homeRules } = {}) {
  const {
    server: machine,
    homes: [home],
    routers,
    backbone,
  } = internet(t, { open, homeRules });
  for (const each of [machine, home]) each.setNames({ 'game.test': SERVER_IP });
  return {
    machine,
    home,
    routers,
    backbone,
    examine: (url = 'https://game.test') => doctor(home, url, authority.root),
  };
}

async function deploy(t, { args = [], certificate = good, ...options } = {}) {
  const net = network(t, options);
  await startServer(t, {
    prefix: net.machine.prefix,
    httpPort: 80,
    turnPort: 3478,
    args: ['--domain', 'game.test', ...certificate.args, ...args],
  });
  return net;
}

/** The server behind deploy/nginx.conf, after `edit` has changed that. */
async function deployBehindNginx(t, { edit = (text) => text, publicIp = SERVER_IP } = {}) {
  const net = network(t);
  await startServer(t, {
    prefix: net.machine.prefix,
    httpPort: 8080,
    turnPort: 3478,
    args: ['--public-ip', publicIp, '--trusted-proxy', '127.0.0.1'],
  });
  const site = readFileSync(join(root, 'deploy/nginx.conf'), 'utf8')
    .replace(/\S+fullchain\.pem/, good.cert)
    .replace(/\S+privkey\.pem/, good.key);
  startNginx(t, net.machine, edit(site).replaceAll('game.example', 'game.test'));
  await until('nginx', () => curl(net.home, '--cacert', authority.root, 'https://game.test/v1/keys'));
  return net;
}

function startNginx(t, machine, site) {
  const folder = tempDir();
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${folder};`)
    .join(' ');
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; user root; pid ${folder}/pid; events {} http { access_log off; ${paths} ${site} }`,
  );
  const [program, ...args] = [...machine.prefix, 'nginx', '-e', 'stderr', '-c', join(folder, 'nginx.conf')];
  const nginx = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  t.after(() => nginx.kill('SIGKILL'));
}

/** The server as www.game.test, whose record leads to a CDN. That of turn.game.test leads to the server. */
async function deployBehindCdn(t, args) {
  const [net, { cert, key, args: files }] = [network(t), authority.issue('*.game.test')];
  for (const each of [net.machine, net.home]) each.setNames({ 'www.game.test': CDN_IP, 'turn.game.test': SERVER_IP });
  await startServer(t, {
    prefix: net.machine.prefix,
    httpPort: 80,
    turnPort: 3478,
    args: ['--domain', 'www.game.test', ...files, ...args],
  });
  startNginx(
    t,
    net.routers[1],
    `
    server { listen 80; return 308 https://$host$request_uri; }
    server {
      listen 443 ssl; ssl_certificate ${cert}; ssl_certificate_key ${key};
      location / {
        proxy_pass https://${SERVER_IP}; proxy_http_version 1.1; proxy_set_header Host $host;
        proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
      }
    }`,
  );
  await until('the CDN', () => curl(net.home, '--cacert', authority.root, 'https://www.game.test/v1/keys'));
  return () => net.examine('https://www.game.test');
}

function assertFaults({ faults }, expected) {
  assert.deepEqual(Object.keys(faults), Object.keys(expected), JSON.stringify(faults));
  for (const [name, pattern] of Object.entries(expected)) assert.match(faults[name], pattern);
}

describe('doctor', { concurrency: 4 }, () => {
  test('passes a good deployment, however often it runs', async (t) => {
    const { home, examine } = await deploy(t, { args: ['--max-allocations', '6'] });
    const names = [
      'dns',
      'connect',
      'certificate',
      'http',
      'redirect',
      'clock',
      'hub',
      'credentials',
      'stun',
      'relay-udp',
      'relay-tcp',
      'relay-tls',
      'public-address',
      'relay-ports',
    ];
    for (let run = 0; run < 3; run++) assert.deepEqual(await examine(), { ok: true, names, faults: {} });
    const { stdout } = await runOn(home, [binary, 'doctor', 'game.test'], { SSL_CERT_FILE: authority.root });
    assert.match(
      stdout,
      /^ok +dns +game\.test is 203\.0\.113\.1\n[^]*\nhttps:\/\/game\.test is ready for players\.\n$/,
    );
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
    const fault = new RegExp(
      `^failed: the public address is wrong: players are sent to ${wrong},.*--public-ip ${SERVER_IP}$`,
    );
    test(`names the wrong public address ${wrong}`, async (t) => {
      assertFaults(await (await deploy(t, { args: ['--public-ip', wrong] })).examine(), { 'public-address': fault });
    });
  }

  test('names a wrong public address that /v1/ice gives out', async (t) => {
    const { examine } = await deployBehindNginx(t, { publicIp: '203.0.113.99' });
    assertFaults(await examine(), {
      'public-address': /^failed: .*sent to 203\.0\.113\.99,.*--public-ip 203\.0\.113\.1$/,
    });
  });

  test('advises --turn-host behind a CDN, and passes once that is followed', async (t) => {
    const advice = /^failed: .*give --turn-host a name that leads straight to the server/;
    const before = await deployBehindCdn(t, ['--public-ip', SERVER_IP]);
    assertFaults(await before(), { stun: advice, 'relay-udp': advice, 'relay-tcp': advice, 'relay-tls': advice });
    const { names, faults } = await (await deployBehindCdn(t, ['--turn-host', 'turn.game.test']))();
    assert.deepEqual(
      [names.slice(-5), faults],
      [['relay-udp', 'relay-tcp', 'relay-tls', 'public-address', 'relay-ports'], {}],
    );
  });

  test("names a relayed address that is the CDN's", async (t) => {
    const examine = await deployBehindCdn(t, ['--turn-host', 'turn.game.test', '--public-ip', CDN_IP]);
    assertFaults(await examine(), {
      'public-address': /^failed: .*sent to 198\.51\.100\.2,.*--public-ip 203\.0\.113\.1$/,
    });
  });

  test('tries the relay over both families, and says when this machine lacks one', async (t) => {
    const { machine, home, examine } = await deploy(t);
    home.setNames({ 'game.test': [SERVER_IP, SERVER_IPV6] });
    assertFaults(await examine(), { 'relay-route': /^warning: .*no route to 2001:db8:5::1.*with IPv6/ });
    linkOverIpv6(machine, home);
    machine.sh(
      `nft 'table ip6 firewall { chain inward { type filter hook input priority filter; udp dport 3478 reject; }; }'`,
    );
    const blocked = /^failed: UDP port 3478 of game\.test over IPv6 is blocked/;
    assertFaults(await examine(), { stun: blocked, 'relay-udp': blocked });
  });

  for (const args of [[], ['--domain', 'game.test']]) {
    test(`passes an IPv6-only host with Docker's bridge, ${args.length ? 'with' : 'without'} --domain`, async (t) => {
      const [machine, home] = [host(t), host(t)];
      linkOverIpv6(machine, home);
      machine.sh(
        'ip link add docker0 type veth peer name container; ip address add 172.17.0.1/16 dev docker0; ip link set container up; ip link set docker0 up',
      );
      for (const each of [machine, home]) each.setNames({ 'game.test': SERVER_IPV6 });
      const server = await startServer(t, {
        prefix: machine.prefix,
        httpPort: 80,
        turnPort: 3478,
        args: ['--listen', '::', '--https-port', '443', ...good.args, ...args],
      });
      const { names, faults } = await doctor(home, 'https://game.test', authority.root);
      assert.deepEqual([names.at(-1), faults], ['relay-ports', {}]);
      await logged(server, /the public address is 2001:db8:5::1/);
    });
  }

  const fromInside = /^warning: .*NAT.*another machine/;
  test('on the server itself, does not call UDP blocked because the NAT loops back only TCP', async (t) => {
    // Off loopback, only the address that the relay sees can show where doctor runs.
    const { machine } = await deploy(t, { open: [80, 443, 3478], args: ['--listen', '10.9.0.2'] });
    assertFaults(await doctor(machine, 'https://game.test', authority.root), {
      stun: fromInside,
      'relay-udp': fromInside,
      'relay-ports': /^warning/,
    });
  });

  test('on the server itself, goes on over loopback if the NAT loops back nothing', async (t) => {
    const { machine, backbone } = await deploy(t, { args: ['--public-ip', SERVER_IP] });
    backbone.sh('nft insert rule ip cloud inward iifname server accept; ip route add prohibit 203.0.113.1');
    const checks = ['connect', 'stun', 'relay-udp', 'relay-tcp', 'relay-tls'];
    assertFaults(
      await doctor(machine, 'https://game.test', authority.root),
      Object.fromEntries(checks.map((name) => [name, fromInside])),
    );
    machine.setNames({ 'game.test': '127.0.0.1' });
    assertFaults(await doctor(machine, 'https://game.test', authority.root), {
      dns: /^warning/,
      'public-address': fromInside,
    });
  });

  test('names a stale record', async (t) => {
    const { home, examine } = await deploy(t);
    home.setNames({ 'game.test': [SERVER_IP, '192.0.2.2'] });
    assert.match((await examine()).faults.connect, /^failed: .*remove the name's record for 192\.0\.2\.2/);
  });

  test('warns that it tries no firewall where the name leads to loopback', async (t) => {
    const { machine } = await deploy(t, { args: ['--public-ip', SERVER_IP] });
    machine.setNames({ 'game.test': '127.0.0.1' });
    assert.match(
      (await doctor(machine, 'https://game.test', authority.root)).faults.dns,
      /^warning: .*another machine/,
    );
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
    assert.deepEqual(
      [names.filter((name) => name.startsWith('relay-')), faults['public-address']],
      [['relay-udp', 'relay-udp', 'relay-tcp'], undefined],
    );
  });

  const certificates = [
    [
      'has expired',
      authority.issue('game.test', { from: -91, to: -1 }),
      /^failed: the certificate expired on \d{4}-\d\d-\d\d.*renew/,
    ],
    ['is about to expire', authority.issue('game.test', { from: -85, to: 5 }), /^warning: .*renewal is overdue/],
    [
      'is for another name',
      authority.issue('other.test'),
      /^failed: the certificate is not for game\.test.*other\.test/,
    ],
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
    assertFaults(await examine(), {
      hub: /^failed: .*a proxy drops WebSocket upgrades.*Upgrade and Connection headers/,
    });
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
      request(server.url + url, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, { date: new Date(Date.now() + 7_230_000).toUTCString() })),
      ).end();
    }).listen(0, '127.0.0.1');
    t.after(() => proxy.close());
    await once(proxy, 'listening');
    assert.match(
      (await doctor({}, `http://127.0.0.1:${proxy.address().port}`)).faults.clock,
      /^failed: the server's clock is 2h .*ahead of.*set-ntp/,
    );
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
