// The search with which browser.test.mjs finds no secret does find them where they are.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { bundleGame } from '../support/bundles.mjs';
import { addGame } from '../support/games.mjs';
import { startServer } from '../support/server.mjs';
import { until, untilViews } from '../support/wait.mjs';
import { cards, rulesWith, sitDown, SOURCE } from './bot.mjs';
import { startRecorder } from './recorder.mjs';
import { find } from './search.mjs';
import { secretsOf } from './secrets.mjs';

test('a secret is found in each encoding and compression, and only before its time', () => {
  const bytes = createHash('sha256').update('a secret').digest();
  const inText = (text) => Buffer.from(`${'padding '.repeat(30)}"${text}"`);
  const hex = inText(bytes.toString('hex'));
  const inBase64 = ['', 'a', 'ab'].map((before) => Buffer.concat([Buffer.from(before), bytes]).toString('base64url'));
  const carriers = [
    bytes.subarray(16),
    ...[JSON.stringify([...bytes]), ...inBase64].map(inText),
    ...[gzipSync, deflateSync, deflateRawSync, brotliCompressSync].map((compress) => compress(hex)),
    Buffer.concat([Buffer.from('head'), deflateSync(hex)]),
  ];
  const secrets = [
    { name: 'leaked', bytes },
    { name: 'public by then', bytes, until: 5 },
    { name: 'absent', bytes: Buffer.from('another') },
  ];
  for (const carrier of carriers) assert.deepEqual(find([{ at: 5, bytes: carrier }], secrets), ['leaked']);
});

test('a page of a match that is not secret gets the seed, and in `refereed` its hashes too', async (t) => {
  const server = await startServer(t);
  addGame(server.dataDir, bundleGame(t, SOURCE));

  async function leaksIn(mode) {
    const recorder = await startRecorder(t, server);
    const rules = { ...rulesWith(), mode, secret: false };
    const [ada, bo] = [recorder, server].map(({ url }) => sitDown(url, mode, { rules }));
    t.after(() => Promise.all([ada.leave(), bo.leave()]));
    await untilViews([ada, bo]);
    // Only in `hosted` does a view show that the page has reached the server, which must hear that it leaves.
    await until('a seal', () => mode === 'hosted' || bo.match.statistics().confirmed > 0);
    await bo.leave();
    const { id } = await until('the verdict', () => ada.upload);
    const replay = await (await fetch(`${server.url}/v1/replays/${id}/log`)).text();
    return (await secretsOf(replay, cards)).leaks(recorder, ada.match.seat);
  }
  const [hosted, refereed] = await Promise.all(['hosted', 'refereed'].map(leaksIn));
  assert.ok(hosted.includes('the seed'));
  assert.deepEqual(refereed, ['the seed', 'a state hash', 'a chain hash']);
});
