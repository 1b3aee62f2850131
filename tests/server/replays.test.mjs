// `tickseal simulate`, `tickseal verify` and the replay routes.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const simulate = (...args) => tickseal(['simulate', ...args]).stdout;
const sound = simulate('--players', '3', '--ticks', '200', '--seed', '7');
const tampered = sound.replace(/(?<="inputs":\[")\w*(?=",[^\n]*"tick":100\})/, '1f');
const malformed = sound.replace('"tick":3}', '"tick":"3"}');

function fileWith(text) {
  const path = join(tempDir(), 'replay.jsonl');
  writeFileSync(path, text);
  return path;
}

async function call(server, path, init) {
  const response = await fetch(`${server.url}/v1/replays${path}`, init);
  return { status: response.status, ...(await response.json()) };
}

const upload = (server, body) => call(server, '', { method: 'POST', body });
const verdictOf = (server, id) => until('a verdict', async () => [await call(server, `/${id}`)].find(({ verdict }) => verdict !== 'pending'));

test('simulate plays exactly so many ticks, and the seed decides the match', () => {
  const out = join(tempDir(), 'out.jsonl');
  const { status, stderr } = tickseal(['simulate', '--players', '3', '--ticks', '200', '--seed', '7', '--out', out]);
  assert.equal(status, 0);
  assert.match(stderr, /3 bots played 200 ticks with [1-9]\d* rollbacks/);
  assert.equal(readFileSync(out, 'utf8'), sound);
  assert.equal(sound.match(/^\{"seal"/gm).length, 200);
  assert.notEqual(simulate('--players', '3', '--ticks', '200', '--seed', '8'), sound);
  assert.match(tickseal(['simulate', '--players', '9']).stderr, /^tickseal: .*9 is not in 2\.\.=8.*\n$/);
});

test('verify exits 0 for a sound replay, 1 for one changed command and 2 for a malformed line', () => {
  assert.notEqual(tampered, sound);
  const files = [sound, tampered, malformed].map(fileWith);
  const [good, bad, unreadable] = files.map((file) => tickseal(['verify', file]));
  assert.deepEqual([good.status, bad.status, unreadable.status], [0, 1, 2]);
  assert.match(good.stdout, /: verified \(self-signed\), 200 ticks/);
  assert.match(bad.stdout, /: tampered .*\n +Lines 65 to 125/);
  assert.match(unreadable.stderr, /^tickseal: \S+: line 4: invalid type.*\n$/);

  const all = tickseal(['verify', '--json', 'absent.jsonl', ...files]);
  const reports = all.stdout.trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(reports.map(({ verdict }) => verdict), [undefined, 'verified', 'tampered', undefined]);
  assert.match(reports[0].error, /No such file/);
  assert.equal(all.status, 2);
});

test('verify takes trusted keys and game modules', () => {
  const file = fileWith(sound);
  const { issuer, rules } = JSON.parse(sound.split('\n')[0]).header.body;
  const module = join(root, `crates/arena/modules/${rules.module}.wasm`);
  assert.match(tickseal(['verify', file, '--trust', issuer, '--game', module]).stdout, /verified \(countersigned\)/);
  const stranger = tickseal(['verify', file, '--trust', '1'.repeat(64)]);
  assert.deepEqual([stranger.status, /: untrusted/.test(stranger.stdout)], [1, true]);
  assert.match(tickseal(['verify', file, '--game', file]).stderr, /this is no game module/);
});

test('the server gives the verdicts of verify, and keeps a replay once however it was saved', async (t) => {
  const server = await startServer(t);
  for (const text of [sound, tampered, sound.slice(0, 4000)]) {
    const { id } = await upload(server, text);
    const offline = JSON.parse(tickseal(['verify', '--json', fileWith(text)]).stdout);
    const online = await verdictOf(server, id);
    for (const [key, value] of Object.entries(offline)) if (key !== 'file') assert.deepEqual(online[key], value);
  }
  const { status, id } = await upload(server, `\ufeff${sound.replaceAll('\n', '\r\n')}`);
  assert.deepEqual([status, id], [200, createHash('sha256').update(sound).digest('hex')]);
  assert.equal(await (await fetch(`${server.url}/v1/replays/${id}/log`)).text(), sound);

  const token = readFileSync(join(server.dataDir, 'operator-token'), 'utf8').trim();
  const list = (query, bearer) => call(server, query, { headers: { authorization: `Bearer ${bearer}` } });
  assert.deepEqual([(await call(server, '')).status, (await list('', 'guess')).status], [401, 401]);
  const { replays } = await list('', token);
  assert.deepEqual(replays.map(({ verdict }) => verdict), ['incomplete', 'tampered', 'verified']);
  assert.deepEqual((await list(`?after=${replays[0].id}`, token)).replays, replays.slice(1));
});

test('an upload that was answered survives kill -9', async (t) => {
  const server = await startServer(t);
  const { id } = await upload(server, sound);
  await server.stop('SIGKILL');
  assert.equal((await verdictOf(await startServer(t, { dataDir: server.dataDir }), id)).verdict, 'verified');
});

test('uploads that are malformed, too large or too many are refused in words', async (t) => {
  const server = await startServer(t);
  assert.deepEqual(await upload(server, ''), { status: 400, error: 'the file is empty' });
  assert.match((await upload(server, malformed)).error, /^line 4: /);
  assert.equal((await call(server, `/${'0'.repeat(64)}`)).status, 404);

  // The answer comes although no byte of the body was sent.
  const announced = request(`${server.url}/v1/replays`, { method: 'POST', headers: { 'content-length': 33 << 20 } });
  announced.on('error', () => {}).flushHeaders();
  assert.equal((await once(announced, 'response'))[0].statusCode, 413);
  announced.destroy();

  await until('the rate limit', async () => (await Promise.all(Array.from({ length: 20 }, () => upload(server, '')))).some(({ status }) => status === 429));
});

test("strangers' replays do not fill the storage", async (t) => {
  const server = await startServer(t, { args: ['--max-replay-storage', '1'] });
  const answers = [];
  for (let tick = 1; tick <= 30; tick++) answers.push((await upload(server, sound.replace(`"tick":${tick}}`, '"tick":0}'))).status);
  const taken = Math.floor((1 << 18) / sound.length);
  assert.deepEqual(answers, answers.map((_, index) => (index < taken ? 200 : 507)));
});
