// The manual's code for browsers.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SECRET, token } from '../hub/support/tokens.mjs';
import { sdkPage } from '../sdk/support.mjs';
import { launchChromium, newPage } from '../support/browser.mjs';
import { waitForText } from '../support/demo.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { codeBlock, variables } from './page.mjs';

test('the player who holds a key wins the quick start’s race, and the replay is agreed', async (t) => {
  const folder = tempDir();
  writeFileSync(join(folder, 'index.html'), codeBlock('docs/quick-start.md', '<!doctype html>'));
  const [server, browser] = await Promise.all([startServer(t, { args: ['--web-root', folder] }), launchChromium(t)]);
  const pages = [await newPage(browser), await newPage(browser)];
  for (const page of pages) await page.goto(server.url);
  await waitForText(pages[0], '#news', /Run!/);
  await pages[0].keyboard.down('Space');
  for (const page of pages) {
    await waitForText(page, '#news', /The result is \[(30\d,0|0,30\d)\], and the replay is agreed/);
    assert.deepEqual(page.errors, []);
  }
});

test('the production guide’s page gets a seat and relay credentials with its token', async (t) => {
  const guide = 'docs/guides/production.md';
  const env = variables(codeBlock(guide, 'TICKSEAL_JWT_SECRET').replace('=SECRET', `=${SECRET}`));
  const [server, browser] = await Promise.all([startServer(t, { env }), launchChromium(t)]);
  const page = await sdkPage(browser, `${server.url}/health-check`, server, ['rooms', 'mesh']);
  const enter = `async (token) => { ${codeBlock(guide, 'Mesh.connect')} return [room.state.players[0].user, mesh.isClosed]; }`;
  assert.deepEqual(await page.evaluate(`(${enter})('${token({ sub: 'ada' })}')`), ['ada', false]);
});
