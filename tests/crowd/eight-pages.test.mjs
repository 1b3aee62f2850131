import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { assertVerified, openDemo, replayId } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';

test('eight pages finish a match', async (t) => {
  const [server, browser] = await Promise.all([
    startServer(t),
    launchChromium(t, { defaultViewport: { width: 360, height: 480 } }),
  ]);
  const pages = [];
  while (pages.length < 8) pages.push(await openDemo(browser, `${server.url}/?room=X&players=8&seconds=6&bot=1`));
  const inputs = await assertVerified(server, await replayId(pages), 360);
  assert.equal(inputs[0].length, 8);
});
