// Real pages on different nodes.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { startCluster } from '../support/cluster.mjs';
import { skewed } from '../support/clock.mjs';
import { until } from '../support/wait.mjs';
import { endings, getJson, play, verdicts } from './support.mjs';

test('pages on two nodes whose clocks differ', { timeout: 240_000 }, async (t) => {
  const [{ postgres, startNode }, browser] = await Promise.all([startCluster(t, { nodes: 0 }), launchChromium(t)]);
  const nodes = await Promise.all([startNode({ env: skewed(25) }), startNode({ env: skewed(-40) })]);

  for (const mode of ['mesh', 'refereed', 'hosted']) {
    await t.test(`finish a verified ${mode} match`, async (t) => {
      const { pages, id } = await play(t, browser, nodes, { mode, ticks: 120 });
      assert.deepEqual(await endings(pages), ['closed, verified', 'closed, verified']);
      for (const node of nodes) assert.deepEqual(await verdicts(node, id), [['verified', 120]]);
      // PostgreSQL's clock is this machine's.
      for (const page of pages) assert.ok(await page.evaluate(() => Math.abs(globalThis.room.now() - Date.now()) < 5000));
    });
  }

  await t.test('get no ending from a node that does not know that it has lost their match', async (t) => {
    const { pages, id } = await play(t, browser, nodes, { mode: 'hosted', ticks: 240 });
    postgres.sql(`UPDATE match_leases SET lease = -1, since = 'epoch' WHERE match_id = '${id}'`);
    await until('another node to end it', async () => !(await getJson(nodes[0], `/v1/matches/${id}`)).live);
    assert.deepEqual(await endings(pages), ['sealer-lost, incomplete', 'sealer-lost, incomplete']);
    assert.equal((await verdicts(nodes[1], id)).length, 1);
  });
});
