// `--allow-origin`: patterns, values that can match nothing, and the log of refusals.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { post, readItem } from '../hub/support/clients.mjs';
import { Wire } from '../hub/support/wire.mjs';
import { startServer, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

/** @type {(server: { url: string }, path: string, origin: string) => Promise<string | null>} */
const readableBy = async (server, path, origin) =>
  (await fetch(server.url + path, { headers: { origin } })).headers.get('access-control-allow-origin');

test('a pattern holds for CORS, the hub and matchbox alike', async (t) => {
  const server = await startServer(t, { args: ['--allow-origin', 'https://*.itch.zone,http://localhost:*'] });
  const routes = ['/v1/ice', '/v1/keys', '/health-check'];
  for (const origin of ['https://html-classic.itch.zone', 'https://a.b.itch.zone', 'http://localhost:5173']) {
    for (const path of routes) assert.equal(await readableBy(server, path, origin), origin);
    await Wire.logIn(server, {}, { origin });
    await Wire.open(`${server.url}/v1/matchbox/room`, { origin });
    assert.equal((await post(server, '/api', { body: [readItem('r')] }, { origin })).status, 200);
  }
  for (const origin of [
    'https://itch.zone',
    'https://notitch.zone',
    'https://a.itch.zone.example',
    'http://a.itch.zone',
    'null',
  ]) {
    for (const path of routes) assert.equal(await readableBy(server, path, origin), null);
    await assert.rejects(Wire.logIn(server, {}, { origin }), /403/);
    await assert.rejects(Wire.open(`${server.url}/v1/matchbox/room`, { origin }), /403/);
  }
  await until('the log of the last refusal', () => server.output().includes('refused the origin "null"'));
  assert.equal(server.output().match(/refused the origin/g).length, 5);
});

test('refused origins are logged as text, and only so many', async (t) => {
  const server = await startServer(t);
  const origins = [
    server.url,
    'https://a"\t\u009b.example',
    `https://${'long'.repeat(2000)}`,
    ...Array.from({ length: 40 }, (_, n) => `https://${n}.example`),
  ];
  for (const origin of origins) await readableBy(server, '/v1/ice', origin);
  await server.stop();
  const lines = server
    .output()
    .split('\n')
    .filter((line) => line.includes('refused the origin'));
  assert.equal(lines.length, 20);
  assert.ok(
    lines[0].includes(String.raw`"https://a\"\t\x9b.example": if it is yours, add it to --allow-origin`),
    lines[0],
  );
  assert.ok(lines[1].length < 500);
  assert.match(lines[19], /no more are logged/);
});

test('an origin that no browser sends gets a warning, and matches only itself', async (t) => {
  const values = [
    'wss://game.example',
    'https://.itch.zone',
    'https://**.itch.zone',
    'https://game.example:99999',
    'https://game.example:80*',
    'https://(a).example',
    'file://index.html',
  ];
  const server = await startServer(t, { args: ['--allow-origin', [...values, 'https://good.example'].join()] });
  for (const origin of ['wss://game.example', 'https://good.example']) await Wire.logIn(server, {}, { origin });
  await assert.rejects(Wire.logIn(server, {}, { origin: 'https://a.itch.zone' }), /403/);
  await server.stop();
  assert.deepEqual(
    [...server.output().matchAll(/--allow-origin (\S+) matches no browser's page: /g)].map(([, origin]) => origin),
    values,
  );
});

test('a value that is no origin stops the start', () => {
  for (const value of ['https://spiel.köln', '*.itch.zone', 'https://game.example/play']) {
    const { status, stderr } = tickseal(['config', '--allow-origin', value]);
    assert.equal(status, 2, value);
    assert.match(stderr, /for '--allow-origin': expected/);
  }
});
