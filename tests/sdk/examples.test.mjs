// The examples, as their comments and the tutorial say to run them.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildSync } from 'esbuild';
import { launchChromium, newPage } from '../support/browser.mjs';
import { bundleGame, FOOTBALL } from '../support/bundles.mjs';
import { waitForText } from '../support/demo.mjs';
import { addGame } from '../support/games.mjs';
import { root, startServer } from '../support/server.mjs';
import { dataUrl } from './bundle.mjs';
import { start, step } from './engine.mjs';
import { checkReplay, launchBoth, loseTheSeat, playAcrossBrowsers, playLocally, tutorialFiles } from './football.mjs';
import { startSite } from './support.mjs';

const example = (path) => join(root, 'examples', path);

/** Bundled from the built package, as a game's author has it. */
const bundle = (path, options) =>
  buildSync({ entryPoints: [example(path)], bundle: true, format: 'esm', tsconfigRaw: {}, write: false, ...options })
    .outputFiles[0].text;

function footballSite(t) {
  return startSite(t, {
    '/': readFileSync(example('football/index.html'), 'utf8').replace('main.ts', 'main.js'),
    '/src/main.js': bundle('football/src/main.ts', { minify: true, target: 'es2022' }),
    '/src/netcode_bg.wasm': readFileSync(join(root, 'sdk/dist/match/generated/netcode_bg.wasm')),
  });
}

test('the tutorial shows the example’s files', () => {
  const files = tutorialFiles();
  for (const name of ['index.html', 'src/game.ts', 'src/main.ts', 'vite.config.ts', 'game.test.ts'])
    assert.equal(files[name], readFileSync(example(`football/${name}`), 'utf8'), name);
});

async function importFootball() {
  const code = bundle('football/src/game.ts', { packages: 'external' }).replace(/"(tickseal\/\w+)"/g, (_, name) =>
    JSON.stringify(import.meta.resolve(name)),
  );
  return (await import(dataUrl(code))).football;
}

test('a goal in football counts once and brings a new ball, also when every tick is rolled back', async () => {
  const engine = start(await importFootball(), { debug: true });
  engine.state.ball.setPosition({ x: 17, y: 6 });
  engine.state.ball.setLinearVelocity({ x: 9, y: 0 });
  for (let tick = 0; tick < 30; tick++) step(engine);
  assert.deepEqual([engine.state.score, engine.warnings, engine.state.ball.getPosition().x < 12], [[1, 0], [], true]);
});

test('football, Chromium against Firefox, is verified by the server and watched in the viewer', async (t) => {
  const [site, browsers] = await Promise.all([footballSite(t), launchBoth(t)]);
  const server = await startServer(t, { args: ['--allow-origin', site] });
  addGame(server.dataDir, bundleGame(t, FOOTBALL));
  const pitch = { site, server, browsers };

  await t.test('in mesh, where a false result is refused', async (t) => {
    await checkReplay(await playAcrossBrowsers(t, { ...pitch, seconds: 8, hiddenFrom: 0, hiddenSeconds: 1 }), server);
  });
  for (const mode of ['refereed', 'hosted'])
    await t.test(`in ${mode}`, (t) => playAcrossBrowsers(t, { ...pitch, mode, seconds: 3 }));
  await t.test('a player who is replaced or dropped is told so, in place of "Full time"', async (t) =>
    loseTheSeat(t, pitch, await importFootball()),
  );
});

test('two tabs play football with no tickseal running', async (t) => {
  assert.match(await playLocally(t, await footballSite(t)), /"close"/);
});

test('the chat shows what is said, as text, who comes and goes, and what was not sent', async (t) => {
  const [server, browser] = await Promise.all([
    startServer(t, { args: ['--web-root', example('chat')] }),
    launchChromium(t),
  ]);
  const [ada, bo] = [await newPage(browser), await newPage(browser)];
  const shows = (page, line) =>
    page.waitForFunction(
      (line) => [...document.querySelectorAll('li')].some((item) => item.textContent === line),
      {},
      line,
    );
  await ada.goto(`${server.url}/?name=Ada`);
  await bo.goto(`${server.url}/?name=${'o'.repeat(33)}`);
  await waitForText(bo, '#status', /name.* 32/);
  assert.ok(await bo.$eval('button', ({ disabled }) => disabled));
  await bo.goto(`${server.url}/?name=Bo`);
  await Promise.all([shows(ada, 'Bo is here.'), shows(bo, 'Ada is here.')]);
  await bo.type('#text', '<b>hi</b>\n');
  await Promise.all([shows(ada, 'Bo: <b>hi</b>'), shows(bo, 'You: <b>hi</b>')]);
  await bo.close();
  await shows(ada, 'Bo has gone.');
  await ada.type('#text', 'Still there?\n');
  await waitForText(ada, 'li:last-child', /^Not sent: nobody/);
  assert.equal(await ada.$eval('#text', ({ value }) => value), 'Still there?');
  assert.deepEqual(ada.errors, []);
});
