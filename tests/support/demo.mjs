// Drives the arena page as a visitor would.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { newPage } from './browser.mjs';
import { expand, toLines } from './by-hand.mjs';
import { tempDir, tickseal } from './server.mjs';

/** Opens a URL of the demo in a new window. `globalThis.peers` there lists its RTCPeerConnections that have channels. */
export async function openDemo(browser, url) {
  const page = await newPage(browser);
  await page.evaluateOnNewDocument(() => {
    globalThis.peers = [];
    globalThis.RTCPeerConnection = class extends RTCPeerConnection {
      createDataChannel(...args) {
        if (!globalThis.peers.includes(this)) globalThis.peers.push(this);
        return super.createDataChannel(...args);
      }
    };
  });
  await page.goto(url);
  return page;
}

export function text(page, selector) {
  return page.$eval(selector, (element) => element.textContent);
}

/** A list of players, each as the texts of its `name`, `note` and `value`. */
export function rows(page, selector) {
  return page.$$eval(`${selector} li`, (items) =>
    items.map(({ children }) => Object.fromEntries([...children].map((cell) => [cell.className, cell.textContent]))),
  );
}

/** Waits until the text at `selector` matches. */
export async function waitForText(page, selector, pattern) {
  const matches = (selector, source) => new RegExp(source).test(document.querySelector(selector)?.textContent ?? '');
  await page.waitForFunction(matches, { polling: 100 }, selector, pattern.source).catch(async (error) => {
    throw new Error(
      `${selector} never matched ${pattern}. The page says: ${await page.evaluate(() => document.body.innerText)}`,
      { cause: error },
    );
  });
}

/** Waits for the end of a match, and gives the id of the replay that every page links to. */
export async function replayId(pages) {
  const links = await Promise.all(
    pages.map(async (page) => {
      await waitForText(page, '#verdict', /verdict/);
      assert.deepEqual(page.errors, []);
      return page.$eval('a[href^="/replays/"]', (link) => link.getAttribute('href'));
    }),
  );
  assert.equal(new Set(links).size, 1, `the pages link to ${links}`);
  return links[0].slice('/replays/'.length);
}

/** The types of the local and remote candidate that each of a Chromium page's connections uses. */
export function selectedPairs(page) {
  return page.evaluate(() =>
    Promise.all(
      globalThis.peers
        .filter((peer) => peer.connectionState === 'connected')
        .map(async (peer) => {
          const stats = await peer.getStats();
          const pair = stats.get([...stats.values()].find(({ type }) => type === 'transport').selectedCandidatePairId);
          return [pair.localCandidateId, pair.remoteCandidateId].map((id) => stats.get(id).candidateType);
        }),
    ),
  );
}

/** Downloads a replay and audits it with `tickseal verify`. Gives both verifiers' reports, and its expanded lines. */
export async function audit(server, id) {
  const get = (path) => fetch(`${server.url}${path}`);
  const { keys } = await (await get('/v1/keys')).json();
  const log = await (await get(`/v1/replays/${id}/log`)).text();
  const file = join(tempDir(), 'replay.jsonl');
  writeFileSync(file, log);
  const { status, stdout } = tickseal(['verify', '--json', '--trust', keys[0].key, file]);
  const lines = expand(toLines(log));
  return { online: await (await get(`/v1/replays/${id}`)).json(), offline: JSON.parse(stdout), status, lines };
}

/** Checks that both verifiers confirm a replay, and gives each tick's inputs. */
export async function assertVerified(server, id, ticks, mode = 'mesh') {
  const { online, offline, status, lines } = await audit(server, id);
  const expected = ['verified', mode === 'mesh' ? 'countersigned' : 'witnessed', ticks, id];
  for (const report of [online, offline]) {
    assert.deepEqual([report.verdict, report.attestation, report.ticks, report.id], expected, report.message);
  }
  assert.deepEqual([status, lines[0].header.body.rules.mode], [0, mode]);
  return lines.flatMap(({ seal }) => (seal ? [seal.inputs] : []));
}

export async function sealedTicks(page) {
  return Number.parseInt(await text(page, '#statistics'), 10);
}

/** Presses a button once it shows. A click by position can miss, as the lobby shifts when seats fill. */
export async function press(page, selector) {
  const button = await page.waitForSelector(selector, { visible: true });
  await button.evaluate((element) => element.click());
}
