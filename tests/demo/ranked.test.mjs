// The demo's ladder, from the first screen to the standings.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { openDemo, press, rows, text, waitForText } from '../support/demo.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';

const MARKUP = '<img src=x onerror=alert(1)>';
const OPERATOR_TOKEN = 'the-token-of-the-operator';

/** The documented file, with shorter matches. */
function laddersFile() {
  const [file, example] = [join(tempDir(), 'ladders.toml'), readFileSync(join(root, 'examples/ladders.toml'), 'utf8')];
  writeFileSync(file, example.replaceAll('ticks = 3600', 'ticks = 960').replaceAll('= 15000', '= 10000'));
  return file;
}

async function queueAs(browser, server, name) {
  const page = await openDemo(browser, server.url);
  await page.type('#name', name);
  await waitForText(page, '#ladder-note', /^Nobody is on this ladder yet/);
  await press(page, '#ranked');
  return page;
}

test('two new visitors queue and play, the loser closes the tab, and both ratings move once and for good', async (t) => {
  const args = ['--device-logins', '--ladders', laddersFile(), '--operator-token', OPERATOR_TOKEN];
  const [server, browser] = await Promise.all([startServer(t, { args }), launchChromium(t)]);
  const get = async (path) => (await fetch(`${server.url}/v1/ladders/duel${path}`)).json();

  const winner = await queueAs(browser, server, MARKUP);
  await waitForText(winner, '#queue-status', /^Looking for a match/);
  await press(winner, '#leave-queue');
  await press(winner, '#ranked');
  const loser = await queueAs(browser, server, 'Bo');
  for (const page of [winner, loser]) {
    await waitForText(page, '#statistics', /^[1-9]/);
    await page.keyboard.down('ArrowUp');
  }
  // First, since the loser must have left by the end, however long the reload takes.
  await loser.close();
  // The queue sends a reloaded page back to its match.
  await winner.reload();
  await waitForText(winner, '#statistics', /^[1-9]/);
  await winner.keyboard.down('ArrowDown');

  await waitForText(winner, '#rating', /^Your rating is/);
  const { standings } = await get('');
  const [first, second] = standings.map(({ rating }) => Math.round(rating));
  assert.deepEqual(
    standings.map(({ user, name, matches }) => [user.split(':')[0], name, matches]),
    [
      ['device', MARKUP, 1],
      ['device', 'Bo', 1],
    ],
  );
  assert.ok(first > 1500 && second < 1500, `the ratings are ${first} and ${second}`);
  assert.equal(await text(winner, '#headline'), 'You win!');
  assert.equal(await text(winner, '#rating'), `Your rating is ${first} (+${first - 1500}). You are number 1.`);

  await server.stop('SIGKILL');
  await startServer(t, { args, dataDir: server.dataDir, httpPort: server.httpPort });
  await winner.reload();
  await waitForText(winner, '#ladder-standings', /Bo/);
  assert.deepEqual(await rows(winner, '#ladder-standings'), [
    { rank: '1', name: MARKUP, note: '1 match', value: `${first}` },
    { rank: '2', name: 'Bo', note: '1 match', value: `${second}` },
  ]);
  assert.equal(await text(winner, '#ladder-standings .mine .name'), MARKUP);

  // The identity moves to a browser that has never been here, through the SDK that the server serves.
  const deviceOf = (page, options) =>
    page.evaluate(async (options) => {
      const login = (await import('/v1/sdk/device.js')).deviceLogin(options);
      return { user: login.user, isKept: login.isKept, key: login.exportKey() };
    }, options);
  const [own, other] = [await deviceOf(winner, {}), await openDemo(browser, server.url)];
  assert.deepEqual([own.user, own.isKept], [standings[0].user, true]);
  await waitForText(other, '#ladder-standings', /Bo/);
  await deviceOf(other, { key: own.key });
  await other.reload();
  await waitForText(other, '#ladder-standings .mine .name', /^<img/);
  await other.close();

  await winner.goto(`${server.url}/admin`);
  await winner.type('#token', OPERATOR_TOKEN);
  await press(winner, '#sign-in button');
  await waitForText(winner, '#ladders', /^duelarena, refereed2/);
  await waitForText(winner, '#games', /arena.*built in/);
  await waitForText(winner, '#standings', /^1<img src=x onerror=alert\(1\)>device:/);
  assert.deepEqual([await winner.$('#board img'), winner.errors], [null, []]);

  assert.deepEqual((await get('')).standings, standings);
  assert.equal((await get('/history')).entries.filter(({ type }) => type === 'match').length, 1);

  winner.once('dialog', (dialog) => dialog.accept('a bot'));
  await press(winner, '#standings [aria-label="Strike out Bo"]');
  await waitForText(winner, '#standings', /^(?!.*Bo)/);
  const strike = (await get('/history')).entries.find(({ type }) => type === 'strike-player');
  assert.deepEqual([strike.user, strike.reason], [standings[1].user, 'a bot']);
});
