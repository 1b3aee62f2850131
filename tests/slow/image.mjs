// The image that scripts/slow/image has built, in a network namespace that has only loopback.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { openDemo, replayId } from '../support/demo.mjs';
import { until } from '../support/wait.mjs';

const url = 'http://127.0.0.1:8080';
const podman = (...args) => execFileSync('podman', ['--runtime', 'runc', ...args], { encoding: 'utf8' }).trim();
const get = async (path) => (await fetch(url + path)).json();

async function startContainer(t, volume) {
  const limits = ['--ulimit', 'nofile=1024:1024', '--ulimit', 'nproc=1024:1024'];
  const id = podman('run', '--detach', '--network=host', ...limits, '--volume', `${volume}:/data`, 'localhost/tickseal');
  t.after(() => podman('rm', '--force', '--ignore', id));
  await until('the container to answer', () => fetch(`${url}/health-check`).catch(() => null));
  return id;
}

test('the container serves the demo, not as root, and keeps its data in the volume', async (t) => {
  const volume = podman('volume', 'create');
  const first = await startContainer(t, volume);
  assert.equal(podman('exec', first, 'id', '-u'), '10001');
  assert.equal(podman('inspect', '--format', '{{json .Config.Volumes}}', 'localhost/tickseal'), '{"/data":{}}');

  const browser = await launchChromium(t);
  const link = `${url}/?room=X&players=2&mode=mesh&seconds=6&relay=1&bot=1`;
  const id = await replayId(await Promise.all([openDemo(browser, link), openDemo(browser, link)]));
  const keys = await get('/v1/keys');
  podman('stop', first);
  assert.equal(podman('inspect', '--format', '{{.State.ExitCode}}', first), '0');

  await startContainer(t, volume);
  t.after(() => podman('volume', 'rm', '--force', volume));
  const { verdict, attestation, ticks } = await get(`/v1/replays/${id}`);
  assert.deepEqual([verdict, attestation, ticks], ['verified', 'countersigned', 360]);
  assert.deepEqual(await get('/v1/keys'), keys);
});
