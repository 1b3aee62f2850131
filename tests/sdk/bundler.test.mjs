// `tickseal-bundle`: what a bundle holds, what is refused, and that its bytes depend on the source alone.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { bundleGame } from '../../sdk/dist/bundle/bundle.js';
import { CLICKER, FOOTBALL, ticksealBundle } from '../support/bundles.mjs';
import { root, tempDir } from '../support/server.mjs';
import { dataUrl } from './bundle.mjs';
import { project } from './project.mjs';

/** One line, for a game whose result is `expression`. */
const game = (expression = '1', name = 'tiny') =>
  `defineGame({ name: '${name}', version: '7', init: () => ({ x: 3 }), step() {}, result: (state) => [${expression}] })`;
const IMPORT = "import { defineGame } from 'tickseal/match';";
/** `before` is line 2, and the game is the line after it. */
const source = (expression, before = '') => `${IMPORT}\n${before}\nexport default ${game(expression)};\n`;

const bundleOf = (files, entry = 'game.ts') => bundleGame(join(project(files), entry));

async function resultOf({ text }) {
  const engine = (await import(dataUrl(text))).tickseal.createEngine();
  engine.write(new Uint8Array(32));
  engine.init(1, 16_667);
  engine.result();
  return JSON.parse(new TextDecoder().decode(engine.read()));
}

/** Checks the problems, as `FILE:LINE: MESSAGE` from the project's folder, against a pattern each. */
async function assertRefused(files, ...patterns) {
  const folder = project(files);
  const error = await bundleGame(join(folder, 'game.ts')).then(
    () => assert.fail(`it was not refused: ${patterns}`),
    (error) => error,
  );
  const lines = error.message.replaceAll(`${relative('.', folder)}/`, '').split('\n');
  assert.equal(lines.length, patterns.length, error.stack);
  for (const pattern of patterns)
    assert.ok(
      lines.some((line) => pattern.test(line)),
      `${pattern} in ${lines.join('\n')}`,
    );
}

const mapOf = (text) => JSON.parse(Buffer.from(text.match(/base64,(.*)\n$/)[1], 'base64'));

test('a bundle has one export, and only the game, its libraries and the engine', async () => {
  const { text } = await bundleGame(FOOTBALL);
  assert.match(text, /^\/\/ tickseal bundle 1\n/);
  const exported = await import(dataUrl(text));
  assert.deepEqual(Object.keys(exported), ['tickseal']);
  const { createEngine, ...fields } = exported.tickseal;
  assert.deepEqual(fields, { format: 1, id: 'script:football@2', commandBytes: 2 });
  assert.equal(createEngine().abi_version(), 2);

  const { sources, sourcesContent } = mapOf(text);
  const expected = /^game\.ts$|^node_modules\/(planck@|tickseal\/(entry|dist\/(game\/|planck\/|generated\/|error)))/;
  assert.deepEqual([sources.filter((name) => !expected.test(name)), sourcesContent], [[], undefined]);
});

test('the source map leads to the game’s own line', async () => {
  const { text } = await bundleOf({ 'game.ts': source("'needle'", '// One.\n// Two.') });
  const lines = text.split('\n');
  const line = lines.findIndex((code) => code.includes('needle'));
  const { originalSource, originalLine } = new SourceMap(mapOf(text)).findEntry(line, lines[line].indexOf('needle'));
  assert.deepEqual([originalSource, originalLine + 1], ['game.ts', 4]);
});

test('the game may be exported in any way, and what is exported beside it stays out', async () => {
  const beside = "export const draw = (x) => import('./art.js') && x ** 2.5 + document.title;";
  const bundle = await bundleOf({
    'game.ts': `${IMPORT}\nexport const tiny = ${game()};\nexport default tiny;\n${beside}`,
  });
  assert.doesNotMatch(bundle.text, /document/);
  assert.equal(bundle.id, 'script:tiny@7');

  const plain = "module.exports = { name: 'plain', version: '1', init: () => ({}), step() {}, result: () => [5] };";
  assert.deepEqual(await resultOf(await bundleOf({ 'game.cjs': plain }, 'game.cjs')), [5]);
});

test('a file with no game, two games or a game without a version is refused', async () => {
  await assertRefused({ 'game.ts': 'export const x = 1;' }, /^game.ts: it exports no game/);
  await assertRefused(
    { 'game.ts': `${source()}export const other = ${game('2', 'other')};` },
    /^game.ts: it exports 2 games \(default, other\)/,
  );
  await assertRefused({ 'game.ts': source().replace("version: '7',", '') }, /^game.ts: a game needs a version/);
});

test('tsconfig paths, JSON, JavaScript, libraries for browsers and structuredClone work', async () => {
  const bundle = await bundleOf({
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@/*": ["./shared/*"] } } } // With a comment.',
    'shared/speed.js': 'export const speed = 4;',
    'level.json': '\ufeff{ "walls": 9 }',
    'node_modules/dice/package.json': '{ "name": "dice", "browser": { "crypto": false } }',
    'node_modules/dice/index.js': "require('crypto'); module.exports = process.env.NODE_ENV;",
    'game.ts': source(
      'speed, level.walls, dice, structuredClone([new Date(5)])[0].getTime()',
      "import { speed } from '@/speed'; import level from './level.json'; import dice from 'dice';",
    ),
  });
  assert.deepEqual(await resultOf(bundle), [4, 9, 'production', 5]);
});

test('the bytes are the same in any folder, with any package manager, byte order mark and line endings', async () => {
  const files = { 'index.ts': source('dice, `a\nb`', "import dice from 'dice';\n/*! A\n licence. */") };
  const dice = { 'package.json': '{ "name": "dice", "version": "1.0.0" }', 'index.js': 'module.exports =\n6;\n' };
  const npm = project(files);
  project(dice, join(npm, 'node_modules/dice'));

  const asOnWindows = (files) =>
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name, `\ufeff${text.replaceAll('\n', '\r\n')}`]));
  const pnpm = project(asOnWindows(files), join(tempDir(), 'my game ü'));
  const stored = project(asOnWindows(dice), join(pnpm, 'node_modules/.pnpm/dice@1.0.0/node_modules/dice'));
  symlinkSync(stored, join(pnpm, 'node_modules/dice'));

  const [first, second] = await Promise.all([npm, pnpm].map((folder) => bundleGame(join(folder, 'index.ts'))));
  assert.equal(second.text, first.text);
  assert.deepEqual(await resultOf(first), [6, 'a\nb']);
});

test('powers that are exact in every engine are allowed', async () => {
  const powers = '2 ** 32, 2 ** -2, `${3n ** 4n}`, `${BigInt(state.x) ** BigInt(2)}`, Bit.high, "2 ** x"';
  const bundle = await bundleOf({ 'game.ts': source(powers, 'enum Bit { high = 2 ** 7 } /** 1.5 ** 2 */') });
  assert.deepEqual(await resultOf(bundle), [4294967296, 0.25, '81', '9', 128, '2 ** x']);
});

test('syntax whose result may differ is refused, each with its line and a fix', async () => {
  const refusals = [
    ['state.x ** 2', /math\.pow/],
    ['state.x **= 2', /math\.pow/],
    ['1.1 ** 2.2', /math\.pow/],
    ['2 ** state.x', /math\.pow/],
    ['/\\p{L}/u.test(state.x)', /version of Unicode/],
    ["new RegExp('\\\\P{Emoji}', 'u').test(state.x)", /version of Unicode/],
    ['/[a--b]/v.test(state.x)', /use the flag u/],
    ["import('./level.js')", /use an import statement/],
    ['import(`./levels/${state.x}.js`)', /use an import statement/],
    ["eval('1')", /write the code itself/],
    ['async () => 1', /without `async`/],
    ['import.meta.url', /no import\.meta/],
  ];
  const library = { 'node_modules/ease/index.js': '\nexport const ease = (x) => x ** 3;' };
  const expressions = `ease(state.x),\n${refusals.map(([code]) => code).join(',\n')}`;
  await assertRefused(
    { ...library, 'levels/1.js': '', 'game.ts': source(expressions, "import { ease } from 'ease';") },
    /^node_modules\/ease\/index.js:2: `\*\*`.*this is a library/,
    ...refusals.map(([, fix], index) => new RegExp(`^game.ts:${4 + index}: .*${fix.source}`)),
  );
  await assertRefused({ 'game.ts': source('x', 'const x = await 1;') }, /^game.ts:2: .*without `await`/);
  await assertRefused({ 'game.ts': source('E.a', 'enum E {\n  a = 1.1 ** 2.2 }') }, /^game.ts:3: `\*\*`/);
  await assertRefused({ 'game.ts': source('/(?i:a)/.test(state.x)') }, /^game.ts:3: not every engine has this syntax/);
});

test('imports that cannot run on the server, and files that cannot be read, are refused', async () => {
  const imports = ['node:fs', 'path', 'phaser', 'tickseal/rooms', './art.png', 'missing', './wide.ts', './broken.ts'];
  await assertRefused(
    {
      'art.png': '',
      'wide.ts': Buffer.from('\ufeffexport {};', 'utf16le'),
      'broken.ts': '\nconst = 1;',
      'game.ts': source('1', imports.map((path) => `import '${path}';`).join('\n')),
    },
    /^game.ts:2: 'node:fs' is part of Node/,
    /^game.ts:3: 'path' is part of Node/,
    /^game.ts:4: 'phaser' cannot run on the server: keep the game's rules in files of their own/,
    /^game.ts:5: 'tickseal\/rooms' cannot run on the server/,
    /^game.ts:6: '.\/art.png' is not a file of TypeScript/,
    /^game.ts:7: Could not resolve "missing": correct the path/,
    /^wide.ts: it is saved as UTF-16/,
    /^broken.ts:2: Expected identifier/,
  );
  await assertRefused({ 'tsconfig.json': '{ 1', 'game.ts': source() }, /^tsconfig.json:1: Expected/);
  await assertRefused(
    { 'game.ts': source('Match', "import { Match } from 'tickseal/match';") },
    /^game.ts:2: 'tickseal\/match' has no Match that can run on the server/,
  );
});

test('a game that loops, recurses, eats memory or throws as it loads is refused', async () => {
  const refused = (code, pattern) => assertRefused({ 'game.ts': source('1', code) }, pattern);
  await Promise.all([
    refused('for (let i = 0; i >= 0; ) i = (i + 1) % 9;', /^game.ts:2: loading the game took over 3 s/),
    refused('const f = () => 1 + f(); f();', /^game.ts:2: loading the game threw RangeError/),
    refused('const all = []; for (;;) all.push(Array(1e6).fill(0.5));', /^game.ts(:2)?: loading the game took/),
    refused("throw new Error('no level');", /^game.ts:2: loading the game threw Error: no level/),
    refused('window.x = 1;', /^game.ts:2: .*window is not defined: the server has only/),
  ]);
});

test('a call that the server would refuse as the game loads is refused, but planck may step', async () => {
  const refused = (code, pattern) => assertRefused({ 'game.ts': source('x', code) }, pattern);
  const settled = "import { World } from 'tickseal/planck'; new World().step(1 / 60);";
  await Promise.all([
    refused('const x = [0, 1].map((n) => Math.sin(n));', /^game.ts:2: loading the game calls Math.sin.*use `math`/),
    refused('let x; try { x = Math.random(); } catch {}', /^game.ts:2: loading the game calls Math.random/),
    refused('const x = new Date().getTime();', /^game.ts:2: loading the game calls new Date/),
    bundleOf({ 'game.ts': source('1', settled) }),
  ]);
});

test('the command explains itself, keeps the user’s files, and tells a mistake from a refusal', () => {
  const folder = project({ 'game.ts': source(), 'bad.ts': source('state.x ** 2') });
  const run = (...args) => {
    const { status, stdout, stderr } = ticksealBundle(args, folder);
    return `${status} ${stdout}${stderr}`;
  };
  assert.match(run('--help'), /^0 .*Usage: tickseal-bundle GAME.ts --out FILE.js/s);
  assert.match(run('game.ts'), /^2 Say where to write/);
  assert.match(run('game.ts', '--minify'), /^2 Unknown option '--minify'/);
  assert.match(run('game.ts', '--out', 'game.ts'), /^2 game.ts is one of the game's own files/);
  assert.match(run('nothing.ts', '--out', 'a.js'), /^1 nothing.ts: there is no such file/);
  assert.match(run('bad.ts', '--out', 'a.js'), /^1 bad.ts:3: `\*\*`/);
  assert.deepEqual(readdirSync(folder).sort(), ['bad.ts', 'game.ts']);

  assert.equal(run('game.ts', '--out', 'out/a.js'), '0 script:tiny@7\n');
  project({ 'game.ts': source('2') }, folder);
  assert.match(run('game.ts', '--out', 'out/a.js'), /^0 .*has changed, but is still script:tiny@7.*raise the version/s);
});

test('the packed command and types need only the package’s own dependencies, and it gives the same bytes', async () => {
  const entries = ['rooms', 'device', 'mesh', 'match', 'play', 'testing', 'verify'];
  const folder = project({
    'clicker.ts': readFileSync(CLICKER),
    'entries.mts': entries.map((name) => `export * as ${name} from 'tickseal/${name}';\n`).join(''),
  });
  const pack = ['pack', join(root, 'sdk'), '--ignore-scripts', '--offline', '--silent'];
  const tarball = execFileSync('npm', pack, { cwd: folder, encoding: 'utf8' }).trim();
  const installed = join(folder, 'node_modules/tickseal');
  mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', join(folder, tarball), '-C', installed, '--strip-components=1']);
  const { bin, dependencies, exports } = JSON.parse(readFileSync(join(installed, 'package.json')));
  for (const name of Object.keys(dependencies)) {
    mkdirSync(dirname(join(folder, 'node_modules', name)), { recursive: true });
    symlinkSync(join(root, 'node_modules', name), join(folder, 'node_modules', name));
  }
  for (const path of Object.values(exports)) assert.ok(existsSync(join(installed, path)), path);

  // Without `skipLibCheck`, which the tutorial needs only for Phaser.
  const flags = ['--ignoreConfig', '--strict', '--noEmit', '--module', 'nodenext', 'entries.mts'];
  const checked = spawnSync(join(root, 'node_modules/.bin/tsc'), flags, { cwd: folder, encoding: 'utf8' });
  assert.deepEqual([checked.status, checked.stdout], [0, '']);

  const command = join(installed, bin['tickseal-bundle']);
  const { stdout, stderr } = spawnSync(command, ['clicker.ts', '-o', 'out.js'], { cwd: folder, encoding: 'utf8' });
  assert.equal(stdout, 'script:clicker@1\n', stderr);
  assert.equal(readFileSync(join(folder, 'out.js'), 'utf8'), (await bundleGame(CLICKER)).text);
});
