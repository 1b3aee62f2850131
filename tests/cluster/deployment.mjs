// What deploy/cluster/compose.yaml describes, as processes: HAProxy on its own file, and two nodes
// at the addresses which that names. It needs the network of scripts/isolated.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { startCluster } from '../support/cluster.mjs';
import { root } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const ADDRESSES = ['172.30.77.11', '172.30.77.12'];
const ip = (...args) => execFileSync('ip', args, { encoding: 'utf8' });

/** `env` is the balancer's. `restart` drains a node, starts it again, and waits until it is in use. */
export async function deploy(t, env = {}) {
  assert.match(ip('link'), /nowhere/, 'run this under scripts/isolated');
  for (const address of ADDRESSES) {
    ip('address', 'add', address, 'dev', 'lo');
    t.after(() => ip('address', 'del', `${address}/32`, 'dev', 'lo'));
  }
  const cluster = await startCluster(t, {
    nodes: 0,
    args: ['--drain-timeout', '10m', '--trusted-proxy', '172.30.77.0/24'],
  });
  const start = (index) =>
    cluster.startNode({
      httpPort: 8080,
      turnPort: 3478,
      args: ['--listen', ADDRESSES[index], '--public-ip', ADDRESSES[index]],
    });
  const nodes = await Promise.all([0, 1].map(start));

  const haproxy = spawn('haproxy', ['-db', '-n', '500', '-f', join(root, 'deploy/cluster/haproxy.cfg')], {
    env: { ...process.env, ...env },
  });
  const closed = once(haproxy, 'close');
  t.after(() => (haproxy.kill('SIGKILL'), closed));
  let log = '';
  for (const stream of [haproxy.stdout, haproxy.stderr]) stream.setEncoding('utf8').on('data', (text) => (log += text));
  await until('the balancer', () => {
    assert.equal(haproxy.exitCode, null, log);
    return fetch('http://127.0.0.1/v1/ready', { redirect: 'manual' }).catch(() => false);
  });

  const untilShown = (index, state) =>
    until(
      `node ${index + 1} to be ${state}`,
      () => log.match(new RegExp(`(?<=ready/node${index + 1} is )\\w+`, 'g'))?.at(-1) === state,
    );
  async function restart(index) {
    const stopped = nodes[index].stop();
    await untilShown(index, 'DOWN');
    assert.equal(await stopped, 0);
    nodes[index] = await start(index);
    await untilShown(index, 'UP');
  }
  return {
    ...cluster,
    nodes,
    site: { url: 'http://127.0.0.1', hubUrl: 'ws://127.0.0.1/deepstream' },
    restart,
    untilShown,
  };
}
