// An installed binary, named by TEST_BINARY, does the main job with the checkout out of its sight.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { assertVerified, openDemo, replayId } from '../support/demo.mjs';
import { root, startServer, tempDir, tickseal } from '../support/server.mjs';

test('two pages play a match through the relay, and it is verified', { timeout: 300_000 }, async (t) => {
  const prefix = ['unshare', '--mount', 'sh', '-c', 'cd / && mount -t tmpfs tmpfs "$0" && exec "$@"', root];
  const [server, browser] = await Promise.all([startServer(t, { prefix, dataDir: tempDir() }), launchChromium(t)]);
  const url = `${server.url}/?room=PACKED&players=2&seconds=5&relay=1&bot=1`;
  const pages = [await openDemo(browser, url), await openDemo(browser, url)];
  await assertVerified(server, await replayId(pages), 300);

  const { status, stdout } = tickseal(['doctor', server.url]);
  assert.equal(status, 0, stdout);
  assert.equal(await server.stop(), 0);
});
