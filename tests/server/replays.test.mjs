// The replay routes.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { call, callAsOperator, judged, operatorHeaders, upload, verdictOf } from '../support/api.mjs';
import { dropInByHand, expand, plainLog, toLines, toText } from '../support/by-hand.mjs';
import { SNAKES, addGame, hashOf, plainLog as gameLog } from '../support/games.mjs';
import { startServer, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const sound = tickseal(['simulate', '--players', '3', '--ticks', '200', '--seed', '7']).stdout;
const tampered = sound.replace(/(?<="inputs":\[")\w*(?=",[^\n]*"tick":100\})/, '1f');
const malformed = sound.replace('"tick":3}', '"tick":"3"}');

test('the server gives the verdicts of verify, and keeps a replay once however it was saved', async (t) => {
  const server = await startServer(t);
  for (const input of [sound, tampered, sound.slice(0, 4000), plainLog(sound)]) {
    const online = await judged(server, input, callAsOperator);
    const offline = JSON.parse(tickseal(['verify', '--json', '-'], { input }).stdout);
    for (const [key, value] of Object.entries(offline)) if (key !== 'file') assert.deepEqual(online[key], value);
  }
  const { status, id } = await upload(server, gzipSync(`\ufeff${sound.replaceAll('\n', '\r\n')}`));
  assert.deepEqual([status, id], [200, createHash('sha256').update(sound).digest('hex')]);
  assert.equal((await callAsOperator(server, 'replays')).replays.length, 4);
  for (const encoding of ['gzip', 'identity']) {
    const log = await fetch(`${server.url}/v1/replays/${id}/log`, { headers: { 'accept-encoding': encoding } });
    assert.deepEqual([log.headers.get('content-encoding') ?? 'identity', await log.text()], [encoding, sound]);
  }
  assert.equal((await upload(server, plainLog(tampered))).status, 401);

  const short = dropInByHand();
  const long = toText(expand(toLines(short)));
  const report = await judged(server, long);
  assert.deepEqual([report.verdict, report.participation.length], ['verified', 4]);
  assert.equal(report.id, createHash('sha256').update(long).digest('hex'));
  assert.equal((await upload(server, short)).id, report.id);
  assert.equal(await (await fetch(`${server.url}/v1/replays/${report.id}/log`)).text(), short);
});

test('the operator alone lists, pages, filters and deletes', async (t) => {
  const server = await startServer(t);
  const reports = [];
  for (const text of [sound, tampered, sound.slice(0, 4000)]) reports.unshift(await judged(server, text));
  const [newest, middle, oldest] = reports.map(({ id }) => id);
  const list = (query) => callAsOperator(server, `replays?${query}`);
  const ids = async (query) => (await list(query)).replays.map(({ id }) => id);
  const guess = { headers: { authorization: 'Bearer guess' } };
  for (const [path, init] of [['replays'], ['replays', guess], [`replays/${oldest}`, { method: 'DELETE' }]])
    assert.equal((await call(server, path, init)).status, 401);

  assert.deepEqual(await ids(`game=${reports[0].module}`), [newest, middle, oldest]);
  assert.deepEqual(await ids('verdict=tampered'), [middle]);
  assert.deepEqual(await ids(`since=${reports[1].uploadedMs}`), [newest, middle]);
  assert.deepEqual(await ids(`until=${new Date(reports[1].uploadedMs).toISOString()}`), [oldest]);
  // Anybody can write any user into a header of their own.
  assert.deepEqual(await ids(`player=${reports[0].players[0].user}`), []);
  for (const query of ['verdict=fine', 'since=monday', 'limit=0', 'after=x', 'game=arena', 'user=ada'])
    assert.match((await list(query)).error, new RegExp(query.split('=')[0]));

  const { next } = await list('limit=2');
  const remove = async (id) => (await callAsOperator(server, `replays/${id}`, { method: 'DELETE' })).status;
  assert.deepEqual(
    [await remove(middle), await remove(middle), (await call(server, `replays/${middle}/log`)).status],
    [204, 404, 404],
  );
  assert.deepEqual([await ids(`after=${next}`), (await list('limit=2')).next], [[oldest], null]);
});

test('with --replay-access operator, a link opens the verdict and no more', async (t) => {
  const server = await startServer(t, { args: ['--replay-access', 'operator'] });
  const { id, ...rest } = await judged(server, sound);
  assert.deepEqual(Object.keys(rest).sort(), ['attestation', 'result', 'settles', 'status', 'verdict']);
  assert.equal((await call(server, `replays/${id}/log`)).status, 401);
  assert.equal(
    await (await fetch(`${server.url}/v1/replays/${id}/log`, { headers: operatorHeaders(server) })).text(),
    sound,
  );
  assert.equal((await callAsOperator(server, `replays/${id}`)).players.length, 3);
});

test('a replay whose module is missing is verified again when that is added', async (t) => {
  const server = await startServer(t);
  const { id, verdict } = await judged(server, gameLog({ module: hashOf(SNAKES), ticks: 3 }), callAsOperator);
  assert.equal(verdict, 'inconclusive');
  addGame(server.dataDir, SNAKES);
  await until('the second verdict', async () => (await call(server, `replays/${id}`)).verdict === 'incomplete');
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
  assert.equal((await call(server, `replays/${'0'.repeat(64)}`)).status, 404);
  assert.equal(
    (await upload(server, gzipSync(sound.replace('\n', `\n${' '.repeat(1 << 16)}`.repeat(513))))).status,
    413,
  );
  const inputs = Array(16).fill('ff'.repeat(32));
  const endless = [toLines(dropInByHand())[0], { seal: { inputs, tick: 1 } }, { repeat: { tick: 2_000_000 } }];
  assert.equal((await upload(server, toText(endless))).status, 413);

  // The answer comes although no byte of the body was sent.
  const announced = request(`${server.url}/v1/replays`, { method: 'POST', headers: { 'content-length': 33 << 20 } });
  announced.on('error', () => {}).flushHeaders();
  assert.equal((await once(announced, 'response'))[0].statusCode, 413);
  announced.destroy();

  await until('the rate limit', async () =>
    (await Promise.all(Array.from({ length: 20 }, () => upload(server, '')))).some(({ status }) => status === 429),
  );
});

test("deleting gives a stranger's share back, and a restart counts it as before", async (t) => {
  const args = ['--max-replay-storage', '1'];
  const server = await startServer(t, { args });
  const variant = (number) => sound.slice(0, 4000).replace('"tick":1}', `"tick":${number}}`);
  let [count, last] = [0];
  for (let answer; count < 99 && (answer = await upload(server, variant(count))).status === 200; count++) last = answer;
  assert.ok(count > 40 && count < 64, `${count}`);
  await server.stop();
  const again = await startServer(t, { args, dataDir: server.dataDir });
  assert.equal((await upload(again, variant(count))).status, 507);
  assert.equal((await upload(again, variant(0))).status, 200);
  await callAsOperator(again, `replays/${last.id}`, { method: 'DELETE' });
  assert.equal((await upload(again, variant(count - 1))).status, 200);
});
