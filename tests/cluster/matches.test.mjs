// Real pages on different nodes, which carry the signals of their WebRTC links.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { startCluster } from '../support/cluster.mjs';
import { skewed } from '../support/clock.mjs';
import { endings, play } from './pages.mjs';
import { verdicts } from './support.mjs';

test('pages on two nodes whose clocks differ', { timeout: 240_000 }, async (t) => {
  const [{ startNode }, browser] = await Promise.all([startCluster(t, { nodes: 0 }), launchChromium(t)]);
  const nodes = await Promise.all([startNode({ env: skewed(25) }), startNode({ env: skewed(-40) })]);

  // tests/crowd/open-seats.test.mjs plays `mesh` on such nodes.
  for (const mode of ['refereed', 'hosted']) {
    await t.test(`finish a verified ${mode} match`, async (t) => {
      const { pages, id } = await play(t, browser, nodes, { mode, ticks: 120 });
      assert.deepEqual(await endings(pages), ['closed, verified', 'closed, verified']);
      for (const node of nodes) assert.deepEqual(await verdicts(node, id), [['verified', 120]]);
      // PostgreSQL's clock is this machine's.
      for (const page of pages)
        assert.ok(await page.evaluate(() => Math.abs(globalThis.room.now() - Date.now()) < 5000));
    });
  }
});
