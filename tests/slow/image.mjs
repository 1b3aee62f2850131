// The image that scripts/slow/image has built, behind 1:1 NAT, for homes that have only TCP 443.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { startPebble } from '../deploy/authority.mjs';
import { ONLY_443, curl } from '../deploy/outside.mjs';
import { browsersIn, playMatch } from '../deploy/players.mjs';
import { SERVER_IP, internet } from '../relay/network.mjs';
import { until } from '../support/wait.mjs';

const IMAGE = 'localhost/tickseal';
const LIMITS = ['--ulimit=nofile=4096:4096', '--ulimit=nproc=1024:1024'];
const url = 'https://game.test';
const podman = (...args) =>
  execFileSync('podman', ['--runtime=runc', '--log-level=fatal', ...args], { encoding: 'utf8' }).trim();
const inspect = (name, field) => podman('inspect', '--format', `{{.${field}}}`, name);

/** Runs the image on `machine`'s network, confined as deploy/compose.yaml has it. */
function run(machine, ...args) {
  const confined = ['--read-only', '--cap-drop=ALL', '--cap-add=NET_BIND_SERVICE', ...LIMITS];
  return podman(
    'run',
    `--network=ns:/run/netns/${machine.name}`,
    '--dns=127.0.0.1',
    `--add-host=game.test:${SERVER_IP}`,
    ...confined,
    ...args,
  );
}

test('the image is under 50 MB', (t) => {
  const megabytes = inspect(IMAGE, 'Size') / 1e6;
  t.diagnostic(`${megabytes.toFixed(1)} MB`);
  assert.ok(megabytes < 50);
});

test('it runs with no capability at all', () => {
  assert.match(podman('run', '--rm', '--network=none', ...LIMITS, '--cap-drop=ALL', IMAGE, '--version'), /^tickseal /);
});

test('the container gets a certificate, serves a match over TCP 443, and is replaced without loss', async (t) => {
  const {
    server: machine,
    homes,
    routers,
  } = internet(t, { open: [80, 443, 3478, '49152-65535'], homeRules: ONLY_443 });
  for (const each of [...homes, ...routers]) each.setNames({ 'game.test': SERVER_IP });
  const pebble = await startPebble(t, routers[0], '192.0.2.2');
  const get = (path, ...args) => curl(homes[0], '--cacert', pebble.root, url + path, ...args);
  const certificate = async () => (await get('/health-check', '-w', '%{certs}')).match(/Serial Number:.*/)?.[0];
  const volume = podman('volume', 'create');
  t.after(() => podman('volume', 'rm', '--force', volume));

  async function start() {
    const settings = [
      'TICKSEAL_DOMAIN=game.test',
      `TICKSEAL_ACME_DIRECTORY=${pebble.env.TICKSEAL_ACME_DIRECTORY}`,
      'SSL_CERT_FILE=/pebble.pem',
    ];
    const volumes = [`${volume}:/data`, `${pebble.env.SSL_CERT_FILE}:/pebble.pem:ro`];
    const id = run(
      machine,
      '--detach',
      ...settings.map((setting) => `--env=${setting}`),
      ...volumes.map((mount) => `--volume=${mount}`),
      IMAGE,
    );
    return [id, await until('HTTPS', certificate)];
  }

  const [first, serial] = await start();
  assert.match(readFileSync(`/proc/${inspect(first, 'State.Pid')}/status`, 'utf8'), /^Uid:\s+10001\s+10001/m);
  podman('healthcheck', 'run', first);
  assert.match(
    run(
      routers[1],
      '--rm',
      '--env=SSL_CERT_FILE=/root.pem',
      `--volume=${pebble.root}:/root.pem:ro`,
      IMAGE,
      'doctor',
      url,
    ),
    /is ready for players/,
  );

  const { id, ways } = await playMatch(await browsersIn(t, homes, pebble.root), url, 'mesh');
  assert.deepEqual(ways, Array(2).fill('turns:game.test:443?transport=tcp'));
  const keys = await get('/v1/keys');
  podman('stop', '--time=75', first);
  assert.equal(inspect(first, 'State.ExitCode'), '0');
  podman('rm', first);

  const [, serialAfter] = await start();
  const { verdict, attestation, ticks } = JSON.parse(await get(`/v1/replays/${id}`));
  assert.deepEqual([verdict, attestation, ticks], ['verified', 'countersigned', 180]);
  assert.deepEqual([await get('/v1/keys'), serialAfter, pebble.issued()], [keys, serial, 1]);
});
