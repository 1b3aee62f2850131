// The proxies' files in deploy/, each before a real server on a machine that has only loopback.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { host } from '../relay/network.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { certbot, privateAuthority, startPebble } from './authority.mjs';
import { curl, doctor } from './outside.mjs';

const authority = privateAuthority();
const { cert, key } = authority.issue('game.test');
const shipped = (file) => readFileSync(join(root, 'deploy', file), 'utf8').replaceAll('game.example', 'game.test');

function spawnOn(t, machine, command, env = {}) {
  const [program, ...args] = [...machine.prefix, ...command];
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: ['pipe', 'pipe', 'ignore'] });
  t.after(() => child.kill('SIGKILL'));
  return child;
}

function writeConfig(text) {
  const path = join(tempDir(), 'config');
  writeFileSync(path, text);
  return path;
}

async function setUp(t) {
  const machine = host(t);
  machine.setNames({ 'game.test': '127.0.0.1' });
  await startServer(t, {
    prefix: machine.prefix,
    httpPort: 8080,
    turnPort: 3478,
    args: ['--trusted-proxy', '127.0.0.1'],
  });
  return machine;
}

function startNginx(t, machine, site) {
  const folder = tempDir();
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${folder};`)
    .join(' ');
  const config = `daemon off; master_process off; user root; pid ${folder}/pid; events {} http { access_log off; ${paths}\n${site} }`;
  return spawnOn(t, machine, ['nginx', '-e', 'stderr', '-c', writeConfig(config)]);
}

/**
 * Makes requests on connections that stay open, and checks that the proxy ends its own to the
 * server before the server does. Whoever closes first is left with a socket in TIME-WAIT.
 */
async function assertProxyClosesFirst(t, machine, port, clients = 1) {
  const sockets = (filter) => machine.sh(`ss -Htn ${filter}`);
  await until('the proxy', () => sockets(`state listening sport = :${port}`));
  // With a socket for its input, bash would run the user's .bashrc.
  const connect =
    port === 443
      ? ['openssl', 's_client', '-quiet', '-connect', 'game.test:443']
      : ['bash', '--norc', '-c', 'exec 3<>/dev/tcp/127.0.0.1/80; head -3 >&3; exec cat <&3'];
  const ask = () => {
    const client = spawnOn(t, machine, connect);
    let answer = '';
    client.stdout.setEncoding('utf8').on('data', (text) => (answer += text));
    client.stdin.write('GET /v1/keys HTTP/1.1\r\nHost: game.test\r\n\r\n');
    return until('an answer', () => answer.includes('"keys"'));
  };
  await Promise.all(Array.from({ length: clients }, ask));
  const idle =
    sockets('state established dport = :8080')
      .match(/(?<=:)\d+(?= )/g)
      ?.filter((port) => port !== '8080') ?? [];
  await until('idle connections to end', () => !sockets('state established dport = :8080'));
  for (const port of idle) assert.equal(sockets(`state time-wait state fin-wait-2 sport = :8080 dport = :${port}`), '');
}

describe('deploy/', { concurrency: true }, () => {
  test('Caddyfile passes doctor, and Caddy closes an idle connection before the server does', async (t) => {
    const machine = await setUp(t);
    const config = `{\nadmin off\n}\n${shipped('Caddyfile').replace('game.test {', `game.test {\ntls ${cert} ${key}`)}`;
    spawnOn(t, machine, ['caddy', 'run', '--adapter', 'caddyfile', '--config', writeConfig(config)], {
      HOME: tempDir(),
    });
    await assertProxyClosesFirst(t, machine, 443);
    const { names, faults } = await doctor(machine, 'https://game.test', authority.root);
    for (const name of ['certificate', 'http', 'redirect', 'hub', 'credentials'])
      assert.ok(names.includes(name) && !faults[name], `${name}: ${JSON.stringify(faults)}`);
  });

  test('haproxy.cfg closes an idle connection before the node does', async (t) => {
    const machine = await setUp(t);
    // Without health checks, whose connections the node closes.
    const config = shipped('cluster/haproxy.cfg')
      .replaceAll(/172\.30\.77\.\d+/g, '127.0.0.1')
      .replace(/default-server check.*/, '');
    spawnOn(t, machine, ['haproxy', '-db', '-n', '100', '-f', writeConfig(config)]);
    // HAProxy closes only a share of its idle connections at a time.
    await assertProxyClosesFirst(t, machine, 80, 32);
  });

  test('nginx.conf lets certbot --webroot get and renew its certificate, and keeps no idle connection', async (t) => {
    const machine = await setUp(t);
    const pebble = await startPebble(t, machine, '127.0.0.1');
    const [letsencrypt, webroot] = [tempDir(), tempDir()];
    const site = shipped('nginx.conf').replaceAll('/etc/letsencrypt', letsencrypt).replaceAll('/var/www/html', webroot);
    const redirect = () => curl(machine, '-o', '/dev/null', '-w', '%{redirect_url}', 'http://game.test/a?b');

    const first = startNginx(t, machine, site.slice(0, site.lastIndexOf('server {')));
    assert.equal(await until('nginx', redirect), 'https://game.test/a?b');
    await certbot(machine, pebble, letsencrypt, 'certonly', '--webroot', '-w', webroot, '-d', 'game.test');
    first.kill();
    await until('nginx to stop', () => first.exitCode !== null);

    startNginx(t, machine, site);
    await assertProxyClosesFirst(t, machine, 443);
    assert.match(await curl(machine, '--cacert', pebble.root, 'https://game.test/v1/keys'), /"keys"/);
    await certbot(machine, pebble, letsencrypt, 'renew', '--force-renewal');
    assert.equal(pebble.issued(), 2);
  });
});
