// The network overlay and its sliders.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium } from '../support/browser.mjs';
import { openDemo, press, text, waitForText } from '../support/demo.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

test('the sliders add delay and loss, and the overlay measures them', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  const page = await openDemo(browser, `${server.url}/?room=X&seconds=300&bot=1`);
  await press(page, '#add-bot');
  await waitForText(page, '#statistics', /^[1-9]/);
  await page.click('#network-toggle');
  await waitForText(page, '#links', /Bot Boltdirect/);
  assert.match(await text(page, '#sealer'), /^mesh: you seal/);
  const measured = async (column) => parseInt(await text(page, `#links li .${column}`));
  await until('a good link', async () => (await measured('trip')) < 100 && (await measured('lost')) < 5);

  await (await page.$('#delay')).press('End');
  assert.equal(await text(page, '#delay-value'), '300 ms');
  await until('the delay to show, there and back', async () => (await measured('trip')) >= 500);
  await waitForText(page, '#statistics', /[1-9]\d* rollbacks/);

  await (await page.$('#loss')).press('End');
  assert.equal(await text(page, '#loss-value'), '50%');
  await until('the loss to show', async () => (await measured('lost')) >= 20);
  assert.deepEqual(page.errors, []);
});
