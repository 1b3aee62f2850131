// The viewer with a secret match, in Chromium: while it is played, and then as its replay.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchChromium, newPage } from '../support/browser.mjs';
import { text, waitForText } from '../support/demo.mjs';
import { addHighNumber, startSecretMatch } from '../support/secret-match.mjs';
import { startServer } from '../support/server.mjs';
import { drop, scrubTo } from './page.mjs';

const isShown = (page, selector) => page.$eval(selector, (element) => element.checkVisibility());
const listed = (page) =>
  page.$$eval('#action-list li', (rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));

test('a secret match is shown as watchers see it, and afterwards as any seat saw it', async (t) => {
  const [server, browser] = await Promise.all([startServer(t), launchChromium(t)]);
  addHighNumber(t, server);
  const [ada, bo] = await startSecretMatch(t, server, 'table');
  const hands = [ada, bo].map(({ match }) => match.playerView.hand);
  const page = await newPage(browser);
  await page.setViewport({ width: 1200, height: 800 });
  await page.goto(`${server.url}/replays/${ada.match.header.body.match}`);

  const { tick: first } = await ada.match.act('<i>first');
  await waitForText(page, '#json', /"hand": null,\s+"said": \["<i>first",null\]/);
  assert.match(await text(page, '#commitment'), /^This match is secret/);
  assert.match(await text(page, '#players'), /<b>Bo/);
  assert.equal(await isShown(page, '#transport'), false);

  const { tick: last } = await bo.match.act([2]);
  await waitForText(
    page,
    '#commitment',
    /^The server committed to its share of the seed before every player added one/,
  );
  await scrubTo(page, 0);
  await page.keyboard.press('.');
  await page.select('#viewpoint', '1');
  await waitForText(page, '#json', new RegExp(`"hand": ${hands[1]},\\s+"said": \\["<i>first",null\\]`));
  await waitForText(page, '#action-count', /^0 of 1$/);
  assert.deepEqual(await listed(page), [[`${last}`, '<b>Bo', '[2]']]);

  const link = await page.$eval('#link', ({ href }) => href);
  assert.equal(new URL(link).search, `?tick=${first}&as=1`);
  await page.goto(link.replace('as=1', 'as=0'));
  await waitForText(page, '#json', new RegExp(`"hand": ${hands[0]},`));
  await page.select('#viewpoint', '');
  await waitForText(page, '#action-count', /^1 of 2$/);
  await page.click('#action-list li:last-child');
  await waitForText(page, '#json', /"said": \["<i>first",\[2\]\]/);

  const replay = await (await fetch(await page.$eval('#download', ({ href }) => href))).text();
  await drop(page, 'wrong.jsonl', replay.replace(/(?<="reveal":\{"share":")\w+/, '0'.repeat(64)));
  await waitForText(page, '#commitment', /^This file does not reveal/);
  await waitForText(page, '#excuse', /without its seed/);
  assert.deepEqual(page.errors, []);
});
