// One set of scenarios, with each real client, against tickseal and against deepstream's server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { launchChromium, newPage } from '../support/browser.mjs';
import { startCluster } from '../support/cluster.mjs';
import { startServer } from '../support/server.mjs';
import { play, scenarios } from './scenarios/index.mjs';
import { clients } from './support/clients.mjs';
import { fixture, startDeepstream, yamlFixture } from './support/deepstream.mjs';

const args = ['--permissions-file', fixture('permissions.yml')];
const startTickseal = (t) => startServer(t, { args });
// All at once, they would keep this process from answering an offer to a listener in its 500 ms.
const options = { concurrency: 8, timeout: 180_000 };

/** Runs every scenario with every client. */
function playAll(t, playWith, expected) {
  const runs = clients.flatMap((client) => Object.keys(scenarios).map((title) => [client, title]));
  const check = ([client, title], place) =>
    t.test(`${client.version}: ${title}`, async () => {
      assert.deepEqual(await playWith(client, title, `run${place}x`), expected(scenarios[title]));
    });
  return Promise.all(runs.map(check));
}

test('in Node, against tickseal', options, async (t) => {
  const { hubUrl } = await startTickseal(t);
  await playAll(
    t,
    ({ Client }, title, id) => play(title, Client, [hubUrl], id),
    ({ result }) => result,
  );
});

test('in Node, against two nodes of tickseal', options, async (t) => {
  const urls = (await startCluster(t, { args })).nodes.map(({ hubUrl }) => hubUrl);
  await playAll(
    t,
    ({ Client }, title, id) => play(title, Client, urls, id),
    ({ result }) => result,
  );
});

test('in Node, against deepstream', options, async (t) => {
  const permission = { type: 'config', options: { permissions: yamlFixture('permissions.yml') } };
  const { hubUrl } = await startDeepstream(t, { permission });
  await playAll(
    t,
    ({ Client }, title, id) => play(title, Client, [hubUrl], id),
    ({ result, onDeepstream }) => onDeepstream ?? result,
  );
});

test('in Chromium, against tickseal', options, async (t) => {
  const [server, browser] = await Promise.all([startTickseal(t), launchChromium(t)]);
  const entryPoints = [fileURLToPath(new URL('scenarios/index.mjs', import.meta.url))];
  const { outputFiles } = await build({ entryPoints, bundle: true, write: false, globalName: 'scenarios' });
  const pages = new Map();
  for (const client of clients) {
    const page = await newPage(browser);
    await page.goto(`${server.url}/v1/ice`);
    await page.addScriptTag({ path: client.bundle });
    await page.addScriptTag({ content: outputFiles[0].text });
    pages.set(client, page);
  }
  const inPage = (title, url, id) =>
    globalThis.scenarios.play(title, globalThis.DeepstreamClient.DeepstreamClient, [url], id);
  await playAll(
    t,
    (client, title, id) => pages.get(client).evaluate(inPage, title, server.hubUrl, id),
    ({ result }) => result,
  );
});
