// `/metrics`, the log and `/admin`.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { uclient } from '../relay/peers.mjs';
import { launchChromium, newPage } from '../support/browser.mjs';
import { startCluster } from '../support/cluster.mjs';
import { press, text, waitForText } from '../support/demo.mjs';
import { asOperator, metrics, operatorToken } from '../support/operator.mjs';
import { ARENA } from '../support/player.mjs';
import { openRoom, startMatch, takeSeat } from '../support/seats.mjs';
import { binary, root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** Stores a log of one tick, which is `verified` if the game lasts no longer, and else `incomplete`. */
async function storeLog(server, seed, ticks) {
  const log = {
    format: 1,
    module: ARENA,
    options: JSON.stringify({ ticks }),
    seats: 2,
    seed: `${seed}`.padStart(64, '0'),
    tickMicros: 16_667,
  };
  const body = [{ log }, { seal: { inputs: ['01', '02'], tick: 1 } }]
    .map((line) => `${JSON.stringify(line)}\n`)
    .join('');
  assert.equal((await asOperator(server, '/v1/replays', { method: 'POST', body })).status, 200);
}

/** A server with relayed traffic, a live match, a waiting room, and `count` replays of which one is incomplete. */
async function busyServer(t, count) {
  const server = await startServer(t, { args: ['--turn-user', 'ada:word', '--monthly-traffic', '1MB'] });
  await takeSeat(t, server, await startMatch(t, server, 'refereed'), 0);
  const room = await openRoom(t, server, 'mesh');
  await Promise.all(Array.from({ length: count }, (_, seed) => storeLog(server, seed, seed === 0 ? 2 : 1)));
  const { received } = await uclient(['-y', '-u', 'ada', '-w', 'word'], server.turnPort);
  await until('the verdicts', async () => (await metrics(server)).tickseal_verification_queue === 0);
  return { server, room, received };
}

test('only the token opens the operator’s routes, also from loopback', async (t) => {
  const token = 'a-token-that-was-chosen';
  const server = await startServer(t, { env: { TICKSEAL_OPERATOR_TOKEN: token } });
  assert.ok(!existsSync(join(server.dataDir, 'operator-token')));
  for (const path of ['/metrics', '/admin', '/v1/admin']) {
    const status = async (authorization, query = '') =>
      (await fetch(server.url + path + query, { headers: { authorization } })).status;
    const refused = [
      status(''),
      status('Bearer '),
      status(`Bearer ${token}x`),
      status(`Basic ${token}`),
      status('', `?token=${token}`),
    ];
    assert.deepEqual(await Promise.all(refused), [401, 401, 401, 401, 401], path);
    assert.equal(await status(`Bearer ${token}`), 200);
  }
});

test('metrics count what happened, in series that no client adds to, and Prometheus reads them', async (t) => {
  const idle = await metrics(await startServer(t));
  const { server, received } = await busyServer(t, 3);
  const busy = await metrics(server);
  assert.deepEqual(Object.keys(busy).sort(), Object.keys(idle).sort());
  const expected = {
    'tickseal_relay_sent_packets_total{to="client"}': received,
    'tickseal_rooms{state="waiting"}': 1,
    'tickseal_rooms{state="started"}': 1,
    'tickseal_replays{verdict="verified"}': 2,
    'tickseal_replays{verdict="incomplete"}': 1,
    tickseal_relay_month_budget_bytes: 1e6,
    tickseal_hub_connections: 4,
    tickseal_hub_sessions_total: 4,
    tickseal_room_players: 4,
    tickseal_live_matches: 1,
    tickseal_live_connections: 1,
    tickseal_matches_started_total: 1,
    tickseal_draining: 0,
  };
  for (const [series, value] of Object.entries(expected)) assert.equal(busy[series], value, series);
  for (const series of [
    'tickseal_hub_messages_total',
    'tickseal_replay_bytes',
    'process_resident_memory_bytes',
    'process_open_fds',
  ])
    assert.ok(busy[series] > 0, series);

  const script =
    'import sys; from prometheus_client.openmetrics.parser import text_string_to_metric_families as read; print(sum(len(f.samples) for f in read(sys.stdin.read())))';
  const input = await (await asOperator(server, '/metrics')).text();
  assert.equal(Number(execFileSync('/usr/bin/python3', ['-c', script], { input })), Object.keys(busy).length);
  const page = readFileSync(join(root, 'docs/reference/monitoring.md'), 'utf8');
  for (const series of Object.keys(busy))
    assert.ok(
      page.includes(`\`${series.replace(/^tickseal_|\{.*/g, '')}`),
      `${series} is not in docs/reference/monitoring.md`,
    );
});

test('every role counts its refusals by reason', async (t) => {
  const { startNode } = await startCluster(t, {
    nodes: 0,
    args: ['--turn-secret', 'secret', '--public-ip', '127.0.0.1', '--listen', '127.0.0.1'],
  });
  for (const role of ['all', 'relay', 'verifier']) {
    const server = await startNode({ args: ['--role', role] });
    assert.equal((await fetch(`${server.url}/metrics`)).status, 401);
    assert.equal((await metrics(server))['tickseal_refusals_total{part="http",reason="not_operator"}'], 1, role);
  }
});

test('with --log-format json, all output is JSON lines, a failure to start too', async (t) => {
  const args = ['serve', '--http-port', '0', '--turn-port', '0', '--data-dir', tempDir(), '--log-format', 'json'];
  const child = spawn(binary, args, { env: { 'TICKSEAL_"\nODD': '1' } });
  t.after(() => child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  await until('the start', () => output.includes('is running'));
  const second = tickseal([...args, '--log-level', 'error']);
  assert.deepEqual([second.status, JSON.parse(second.stderr).level], [1, 'ERROR']);
  child.kill();
  await once(child, 'close');
  const lines = output
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.ok(lines.every(({ timestamp, level, message }) => Date.parse(timestamp) && level && message));
  assert.deepEqual([lines[0].level, lines.at(-1).message], ['WARN', 'stopped']);
});

test('/admin asks for the token, shows the server, and pages, filters and deletes replays', async (t) => {
  const [{ server, room }, browser] = await Promise.all([busyServer(t, 22), launchChromium(t)]);
  const name = '<img src=x onerror=alert(1)>';
  await room.players[0].call('setPlayer', { name });
  const page = await newPage(browser);
  await page.goto(`${server.url}/admin`);
  async function signIn(token) {
    await (await page.waitForSelector('#token', { visible: true })).type(`${token}\n`);
  }
  await signIn('wröng ✓');
  await waitForText(page, '#problem', /not the operator's token/);
  await signIn(operatorToken(server));

  const untilRows = (count) =>
    page.waitForFunction((count) => document.querySelectorAll('#replays tr').length === count, { polling: 50 }, count);
  await untilRows(20);
  assert.deepEqual(
    [await text(page, '#players'), await text(page, '#matches'), await text(page, '#problem')],
    ['4', '1', ''],
  );
  assert.ok((await text(page, '#rooms')).includes(name));
  await waitForText(page, '#month-note', /kB of 1 MB/);
  assert.equal(await text(page, '#month-graph text.limit'), 'budget 1 MB');

  // A mesh match counts for as long as a player is connected, but not in the metric.
  const mesh = await room.start();
  const seats = [await takeSeat(t, server, mesh, 0), await takeSeat(t, server, mesh, 1)];
  await waitForText(page, '#matches', /^2$/);
  assert.equal((await metrics(server)).tickseal_live_matches, 1);
  for (const { socket } of seats) socket.close();
  await waitForText(page, '#matches', /^1$/);

  await page.setRequestInterception(true);
  const failDelete = (request) =>
    request.method() === 'DELETE'
      ? request.respond({ status: 503, body: '{"error":"the database is unreachable"}' })
      : request.continue();
  page.on('request', failDelete).once('dialog', (dialog) => dialog.accept());
  await page.$eval('#replays tr:last-child', (row) => row.scrollIntoView());
  await press(page, '#replays tr:last-child button');
  await waitForText(page, '#problem', /database is unreachable/);
  assert.ok(await (await page.$('#problem')).isIntersectingViewport({ threshold: 0.99 }), 'the error is out of sight');
  assert.match(await text(page, '#problem'), /could not be deleted/);
  await page.setRequestInterception(false);
  page.off('request', failDelete);

  await press(page, '#older');
  assert.equal(await text(page, '#problem'), '');
  await untilRows(2);
  await press(page, '#verdict-incomplete');
  await untilRows(1);
  page.once('dialog', (dialog) => dialog.accept());
  await press(page, '#replays button');
  await untilRows(0);
  await waitForText(page, '#verdict-incomplete', /incomplete 0/);

  await page.reload();
  await untilRows(20);
  await server.stop();
  await waitForText(page, '#problem', /does not answer/);
  assert.deepEqual(page.errors, []);
});
