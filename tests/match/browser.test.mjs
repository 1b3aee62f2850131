// Whole matches in Chromium, through the built binary with its default settings.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, launchFirefox } from '../support/browser.mjs';
import { assertVerified, openDemo, press, replayId, selectedPairs, text, waitForText } from '../support/demo.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { startServer } from '../support/server.mjs';

for (const relay of [true, false]) {
  test(`two pages play a ${relay ? 'relayed' : 'direct'} match, and both verifiers confirm it`, async (t) => {
    const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
    const url = `${server.url}/?room=X&players=2&mode=mesh&seconds=6${relay ? '&relay=1' : ''}&bot=1`;
    const pages = await Promise.all([openDemo(browser, url), openDemo(browser, url)]);
    const id = await replayId(pages);

    for (const page of pages) {
      assert.equal(await page.evaluate(() => globalThis.peers.length), 1, 'the link was made more than once');
      const [pair] = await selectedPairs(page);
      assert.deepEqual(
        pair.map((type) => type === 'relay'),
        [relay, relay],
      );
    }
    const inputs = await assertVerified(server, id, 360);
    for (const seat of [0, 1]) {
      assert.ok(
        inputs.some((row) => /^[0-9a-f]{2}$/.test(row[seat])),
        `seat ${seat} never moved`,
      );
    }

    await pages[0].goto(`${server.url}/replays/${id}`);
    await waitForText(pages[0], '#verdict', /^verified$/);
    assert.equal(await pages[0].$eval('#download', (link) => link.href), `${server.url}/v1/replays/${id}/log`);
  });
}

for (const mode of ['refereed', 'hosted']) {
  test(`two pages play a ${mode} match, and the server witnesses it`, async (t) => {
    const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
    const url = `${server.url}/?room=X&players=2&mode=${mode}&seconds=4&bot=1`;
    const inputs = await assertVerified(
      server,
      await replayId(await Promise.all([openDemo(browser, url), openDemo(browser, url)])),
      240,
      mode,
    );
    for (const seat of [0, 1])
      assert.ok(
        inputs.some((row) => /^[0-9a-f]{2}$/.test(row[seat])),
        `seat ${seat} never moved`,
      );
  });
}

test('two pages play a hosted match on PostgreSQL without Redis', async (t) => {
  const [postgres, browser] = await Promise.all([startPostgres(t), launchChromium(t)]);
  const server = await startServer(t, { args: ['--database-url', postgres.url] });
  const url = `${server.url}/?room=X&players=2&mode=hosted&seconds=2&bot=1`;
  await assertVerified(
    server,
    await replayId(await Promise.all([openDemo(browser, url), openDemo(browser, url)])),
    120,
    'hosted',
  );
});

test('Chromium plays Firefox', async (t) => {
  const [server, ...browsers] = await Promise.all([
    startServer(t),
    launchChromium(t, { desktop: true }),
    launchFirefox(t),
  ]);
  const url = `${server.url}/?room=X&seconds=4&relay=1&bot=1`;
  const pages = await Promise.all(browsers.map((browser) => openDemo(browser, url)));
  await assertVerified(server, await replayId(pages), 240);
});

test('a visitor on plain HTTP creates a room, shares its link, plays by keyboard, and plays again', async (t) => {
  // A name other than localhost makes the pages insecure contexts, without `crypto.subtle`.
  const [server, browser] = await Promise.all([
    startServer(t),
    launchChromium(t, { args: ['--host-resolver-rules=MAP arena.test 127.0.0.1'] }),
  ]);
  const host = await openDemo(browser, `http://arena.test:${server.httpPort}/`);
  assert.equal(await host.evaluate(() => crypto.subtle), undefined);
  await host.$eval('select[name=seconds] option:checked', (option) => (option.value = '3'));
  await host.locator('#create button').click();
  await waitForText(host, '#lobby-status', /Waiting for 1 more player/);
  const name = '<img src=x onerror=alert(1)>';
  await host.type('#name', name);
  await press(host, '#ready');

  const guest = await openDemo(browser, await host.$eval('#invite', (input) => input.value));
  await waitForText(guest, '#seats', /<img src=x onerror=alert\(1\)>/);
  await press(guest, '#ready');
  await host.waitForSelector('#match:not([hidden]) canvas');
  await host.keyboard.down('KeyD');
  await host.keyboard.down('ArrowUp');
  const first = await replayId([host, guest]);
  const inputs = await assertVerified(server, first, 180);
  assert.ok(
    inputs.some((row) => row[0] === '09'),
    'up and right were never held',
  );
  assert.ok(
    inputs.every((row) => !/^[0-9a-f]{2}$/.test(row[1])),
    'the guest pressed nothing',
  );

  for (const page of [host, guest]) await press(page, '#rematch');
  for (const page of [host, guest]) await page.waitForSelector('#match:not([hidden]) #help:not([hidden])');
  assert.notEqual(await replayId([host, guest]), first);

  await guest.goto(`${server.url}/replays/${first}`);
  await waitForText(guest, '#verdict', /verified/);
  assert.equal(await text(guest, '#players .name'), name);
});

test('a lone visitor plays two bots', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await openDemo(browser, `${server.url}/?room=X&players=3&seconds=2`);
  await press(page, '#add-bot');
  await press(page, '#add-bot');
  await press(page, '#ready');
  const inputs = await assertVerified(server, await replayId([page]), 120);
  assert.equal(inputs[0].length, 3);
});

for (const reloaded of [0, 1]) {
  test(`a page that reloads in the lobby gets seat ${reloaded} back, and plays`, async (t) => {
    const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
    const pages = [];
    for (const count of [1, 2]) {
      pages.push(await openDemo(browser, `${server.url}/?room=X&seconds=1`));
      await waitForText(pages.at(-1), '#seats', new RegExp(`Player ${count}you`));
    }
    await waitForText(pages[reloaded], '#seats', /direct/);
    await pages[reloaded].reload();
    await waitForText(pages[reloaded], '#seats', new RegExp(`Player ${reloaded + 1}you`));
    for (const page of pages) await press(page, '#ready');
    await assertVerified(server, await replayId(pages), 60);
  });
}

test('what goes wrong is a sentence on the page', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  for (const count of [1, 2])
    await waitForText(await openDemo(browser, `${server.url}/?room=X`), '#seats', new RegExp(`Player ${count}you`));
  const cases = [
    ['/?room=x', /^All 2 seats of the room are taken: try another room\.$/],
    ['/?room=Y&players=9', /"players" must be a whole number from 2 to 8/],
    ['/?room=Y&mode=chess', /"chess"|"mode"/],
    ['/replays/nothing', /no such replay/],
  ];
  for (const [path, sentence] of cases)
    await waitForText(await openDemo(browser, server.url + path), '#problem', sentence);
});
