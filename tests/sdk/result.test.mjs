import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { bundle, dataUrl } from './bundle.mjs';

const { fetchResult } = await import(dataUrl(bundle("export { fetchResult } from './sdk/src/match/upload.ts'")));

test('a match whose replay waits for its verdict is not taken for one without a result', async (t) => {
  let asked = 0;
  const record = (result, verdict) => JSON.stringify({ live: false, result, replays: [{ id: 'r', verdict }] });
  const server = createServer((_, response) =>
    response.end(++asked < 3 ? record(null, 'pending') : record('1:0', 'verified')),
  ).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  assert.equal(await fetchResult(new URL(`http://127.0.0.1:${server.address().port}`), 'm'), '1:0');
});
