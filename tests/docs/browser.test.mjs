// The manual's code for browsers.

import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SECRET, token } from '../hub/support/tokens.mjs';
import { sdkPage } from '../sdk/support.mjs';
import { launchChromium, newPage } from '../support/browser.mjs';
import { waitForText } from '../support/demo.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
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

test('after a new version is shipped, a reloaded page and an invited friend get the room’s build', async (t) => {
  const [guide, site] = ['docs/guides/new-versions.md', tempDir()];
  const ship = (version) => {
    const page = `<script type="module">
      import { play } from '/v1/sdk/play.js';
      const [game, command] = [{ name: 'idle', version: '${version}', init: () => ({}), step() {} }, () => []];
      ${codeBlock(guide, 'roomVersion').replace('command,', 'command, room: { countdownMs: 0 },')}
      session.on('change', () => (document.title = [game.version, session.match?.seat, session.status.phase]));
    </script>`;
    mkdirSync(join(site, 'builds', version), { recursive: true });
    writeFileSync(join(site, 'builds', version, 'index.html'), page);
    writeFileSync(join(site, 'index.html'), codeBlock(guide, '<!doctype html>').replace('/2/', `/${version}/`));
  };
  ship('1');
  const [server, browser] = await Promise.all([startServer(t, { args: ['--web-root', site] }), launchChromium(t)]);
  const [ada, bo, friend] = [await newPage(browser), await newPage(browser), await newPage(browser)];
  // A page cannot be asked while it goes to another build.
  const shows = (page, title) => until(title, async () => (await page.title().catch(() => '')) === title);
  const open = (page, room) => page.evaluate((url) => location.assign(url), `${server.url}/?room=${room}`);
  await open(ada, 'old');
  await shows(ada, '1,,lobby');
  await open(bo, 'old');
  await shows(bo, '1,1,playing');

  ship('2');
  await bo.reload();
  await open(friend, 'old');
  await Promise.all([shows(bo, '1,1,playing'), shows(friend, '1,-1,playing')]);
  await open(friend, 'new');
  await shows(friend, '2,,lobby');
});

test('the production guide’s page gets a seat and relay credentials with its token', async (t) => {
  const guide = 'docs/guides/production.md';
  const env = variables(codeBlock(guide, 'TICKSEAL_JWT_SECRET').replace('=SECRET', `=${SECRET}`));
  const [server, browser] = await Promise.all([startServer(t, { env }), launchChromium(t)]);
  const page = await sdkPage(browser, `${server.url}/health-check`, server, ['rooms', 'mesh']);
  const enter = `async (token) => { ${codeBlock(guide, 'Mesh.connect')} return [room.state.players[0].user, mesh.isClosed]; }`;
  assert.deepEqual(await page.evaluate(`(${enter})('${token({ sub: 'ada' })}')`), ['ada', false]);
});
