// Runs the page /check.

import assert from 'node:assert/strict';
import { newPage } from './browser.mjs';

/**
 * Gives what /check concludes: `status` and `text` of the outcome, `lines` by their titles, and the
 * titles by their status. `prepare` runs in the page before its own scripts.
 */
export async function check(browser, origin, prepare) {
  const page = await newPage(browser);
  if (prepare) await page.evaluateOnNewDocument(prepare);
  await page.goto(`${origin}/check`);
  await page.waitForSelector('#save:not([hidden])');
  const rows = await page.$$eval('#checks li', (all) =>
    all.map((row) => [row.dataset.status, ...[...row.children].map(({ textContent }) => textContent)]),
  );
  const titles = (wanted) => rows.filter(([status]) => status === wanted).map(([, title]) => title);
  const result = {
    status: await page.$eval('#outcome', ({ dataset }) => dataset.status),
    text: await page.$eval('[role=status]', ({ innerText }) => innerText),
    lines: Object.fromEntries(rows.map(([, title, ...sentences]) => [title, sentences.join(' ')])),
    warning: titles('warning'),
    failed: titles('failed'),
  };
  assert.deepEqual(page.errors, []);
  await page.close();
  return result;
}
