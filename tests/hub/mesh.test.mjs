// A mesh library that was written for deepstream needs only the hub's URL and a TURN login.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, newPage } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, clients, readItem } from './support/clients.mjs';
import { joinMesh } from './support/mesh-page.mjs';

test('four Chromium pages form a mesh through the hub’s records and the relay', { timeout: 180_000 }, async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const { iceServers } = await (await fetch(`${server.url}/v1/ice`)).json();
  const uuids = ['a', 'b', 'c', 'd'];
  const pages = [];
  for (const place of uuids.keys()) {
    const page = await newPage(browser);
    await page.goto(`${server.url}/v1/ice`);
    await page.addScriptTag({ path: clients[place % 2].bundle });
    pages.push(page);
  }

  const settings = { hubUrl: server.hubUrl, roomId: 'R', size: uuids.length, iceServers };
  const results = await Promise.all(
    pages.map((page, place) => page.evaluate(joinMesh, { ...settings, uuid: uuids[place] })),
  );
  const expected = uuids.map((own) => uuids.filter((from) => from !== own).map((from) => ({ from, via: 'relay' })));
  assert.deepEqual(
    results.map(({ links }) => links),
    expected,
  );
  t.diagnostic(`merges on each page: ${results.map(({ merges }) => merges)}`);

  await Promise.all(pages.map((page) => page.evaluate(() => globalThis.cleanUp())));
  const names = ['room_R', 'pair_R_0_1', 'pair_R_0_2', 'pair_R_0_3', 'pair_R_1_2', 'pair_R_1_3', 'pair_R_2_3'];
  await until('the records to be deleted', async () =>
    (await api(server, ...names.map(readItem))).every(({ success }) => !success),
  );
});
