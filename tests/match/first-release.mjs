// What the first release, commit 744e6d6, gave to games. They ship their own copy of it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import { pathToFileURL } from 'node:url';
import WebSocket from 'ws';
import { root } from '../support/server.mjs';

/**
 * The files of its `web-demo/dist` that the arena and the SDK's rooms, mesh, match and verify load. The verifier's wasm
 * is in `match/generated`, where Node looks for it.
 */
export const RELEASED_PAGES = join(root, 'tests/fixtures/744e6d6/dist');
export const RELEASED_ARENA = '8eeeb200127c8bde688354a56b95c1567c84e996c4386ba723a0c6bf5c69ea04';

/** As in a browser, an error that nobody listens for only closes the socket. */
class BrowserWebSocket extends WebSocket {
  constructor(...args) {
    super(...args);
    this.on('error', () => {});
  }
}

/** Its rooms and match, for `playInNode`. They need some of a browser's globals, which stay set. */
export async function loadReleasedSdk() {
  Object.assign(globalThis, {
    WebSocket: BrowserWebSocket,
    document: { hidden: false, addEventListener() {}, removeEventListener() {} },
  });
  const load = (layer) => import(pathToFileURL(join(RELEASED_PAGES, `sdk/${layer}.js`)));
  const sdk = { ...(await load('rooms')), ...(await load('match')) };
  // Node cannot fetch a file.
  const fetchFile = mock.method(
    globalThis,
    'fetch',
    async (url) => new Response(readFileSync(url), { headers: { 'Content-Type': 'application/wasm' } }),
  );
  await sdk.Match.preload();
  fetchFile.mock.restore();
  return sdk;
}

/** `inputs` are each tick's. */
export function assertBothMoved(inputs) {
  for (const seat of [0, 1])
    assert.ok(
      inputs.some((row) => /^[0-9a-f]{2}$/.test(row[seat])),
      `seat ${seat} never moved`,
    );
}
