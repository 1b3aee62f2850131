// `tickseal/vite`, with real Vite.

import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { rulesFor } from 'tickseal/match';
import { verifyReplay } from 'tickseal/verify';
import { tickseal } from 'tickseal/vite';
import { build, createServer } from 'vite';
import { endings, playInNode } from '../match/node-player.mjs';
import { call } from '../support/api.mjs';
import { root, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { dataUrl } from './bundle.mjs';
import { project } from './project.mjs';

const GAME = `import { defineGame } from 'tickseal/match';
import { points } from '@/points.js';
export default defineGame({
  name: 'my game',
  init: () => ({ ticks: 0 }),
  step: (state) => void state.ticks++,
  result: ({ ticks }) => ticks >= 20 && { points },
});`;

const points = (expression) => ({ 'src/points.ts': `export const points = ${expression};` });

function newProject(files = {}) {
  const folder = project({
    'package.json': '{ "type": "module" }',
    'index.html': '<script type="module" src="/src/main.ts"></script>',
    'src/main.ts': "import game from './game.js'; globalThis.pageGame = game;",
    'src/game.ts': GAME,
    ...points(1),
    ...files,
  });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(join(root, 'sdk'), join(folder, 'node_modules/tickseal'));
  return folder;
}

const configOf = (folder, options) => ({
  root: folder,
  plugins: [tickseal(options)],
  resolve: { alias: { '@': join(folder, 'src') } },
  build: { modulePreload: false },
  server: { host: '127.0.0.1', port: 0 },
  logLevel: 'silent',
});

const importBundle = async (path) => (await import(dataUrl(readFileSync(path, 'utf8')))).tickseal;

/** Gives the game as the built page has it, and the bundle. */
async function buildProject(folder) {
  await build(configOf(folder));
  const script = readdirSync(join(folder, 'dist/assets')).find((name) => name.endsWith('.js'));
  await import(join(folder, 'dist/assets', script));
  return { game: globalThis.pageGame, bundle: await importBundle(join(folder, 'dist/my_game.tickseal.js')) };
}

test('a build in the web root is verified and hosted, and so is the next, under another version', async (t) => {
  const folder = newProject();
  const first = await buildProject(folder);
  assert.match(first.bundle.id, /^script:my game@[0-9a-f]{12}$/);
  assert.equal(rulesFor(first.game).module, first.bundle.id);
  assert.equal((await buildProject(newProject())).bundle.id, first.bundle.id);

  const server = await startServer(t, { args: ['--web-root', join(folder, 'dist')] });
  const { matches } = await playInNode(t, [server, server], 'mesh', 20, { game: first.game });
  assert.deepEqual(await endings(matches), ['closed, verified', 'closed, verified']);
  const { replay } = await matches[0].ended;
  const { verdict, result } = await verifyReplay(replay, first.bundle);
  assert.deepEqual([verdict, result], ['verified', '{"points":1}']);

  project(points(2), folder);
  const second = await buildProject(folder);
  await assert.rejects(verifyReplay(replay, second.bundle), { code: 'version-mismatch' });
  const hosted = await playInNode(t, [server], 'hosted', 20, { game: second.game });
  assert.deepEqual(await endings(hosted.matches), ['closed, verified']);
  assert.equal((await call(server, `replays/${(await hosted.matches[0].report()).id}`)).result, '{"points":2}');
});

test('the development server gives the page and its bundle a new version at each save', async (t) => {
  const folder = newProject({ 'src/game.ts': GAME.replace('init:', "version: 'declared', init:") });
  const vite = await (await createServer(configOf(folder))).listen();
  t.after(() => vite.close());
  const file = join(folder, 'dist/my_game.dev.tickseal.js');
  const page = () => fetch(`${vite.resolvedUrls.local[0]}src/game.ts`).then((response) => response.text());
  const versions = [];
  async function untilNewVersion() {
    const version = await until('a new version', async () => {
      const found = (await page()).match(/\.version = "(\w+)"/)?.[1];
      return !versions.includes(found) && found;
    });
    versions.push(version);
    assert.equal((await importBundle(file)).id, `script:my game@${version}`);
    // As Vitest loads it.
    assert.equal((await vite.ssrLoadModule('/src/game.ts')).default.version, version);
  }

  await untilNewVersion();
  await until('the watcher', () => vite.watcher.getWatched()[join(folder, 'src')]?.includes('points.ts'));
  project(points(2), folder);
  await untilNewVersion();

  project(points('1.5 ** 1.5'), folder);
  const refusal = () =>
    vite.transformRequest('/src/game.ts').then(
      () => undefined,
      (error) => error,
    );
  const { message, loc } = await until('the refusal', refusal);
  assert.match(message, /points\.ts:1: `\*\*`/);
  assert.deepEqual([loc.file, loc.line], [join(folder, 'src/points.ts'), 1]);
  project(points(3), folder);
  await untilNewVersion();
});

test('a build fails with the bundler’s refusal, or if the game’s file is not found', async () => {
  const early = `import { rulesFor } from 'tickseal/match';\nimport game from './game.js';
    export const rules = rulesFor(game); export { game };`;
  const folder = newProject({ 'src/early.ts': early, 'src/game.ts': GAME.replace('init:', "version: '1', init:") });
  await assert.rejects(build(configOf(folder, { game: 'src/early.ts' })), /early\.ts:3: rulesFor needs/);
  await assert.rejects(build(configOf(folder, { game: 'src/rules.ts' })), /has no src\/rules\.ts: name the file/);
});
