// `tickseal simulate --game` and `tickseal verify --game`.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { CLICKER, bundleGame } from '../support/bundles.mjs';
import { toLines } from '../support/by-hand.mjs';
import { compileC, hashOf } from '../support/games.mjs';
import { root, tempDir, tickseal } from '../support/server.mjs';

const MODES = ['mesh', 'refereed', 'hosted'];
const FIXTURES = join(root, 'tests/fixtures/format-1');
const TUG = compileC('examples/c/tug.c');
const UNRULY = compileC('tests/games/unruly.c');

function simulate(game, ...args) {
  const file = join(tempDir(), 'replay.jsonl');
  return { file, ...tickseal(['simulate', '--game', game, '--out', file, ...args]) };
}

const verify = (game, ...files) => tickseal(['verify', '--json', '--game', game, ...files]);

test('without --game, it writes the bytes that the release did', () => {
  for (const mode of ['refereed', 'hosted']) {
    const released = `${gunzipSync(readFileSync(join(FIXTURES, `${mode}.jsonl.gz`)))}`;
    assert.equal(tickseal(['simulate', '--mode', mode, '--ticks', '70']).stdout, released);
  }
});

test('a module is played to a verified replay in each mode, and the seed decides the commands', () => {
  const played = MODES.map((mode) => simulate(TUG, '--mode', mode));
  for (const { status, stderr } of played) assert.equal(status, 0, stderr);
  const reports = toLines(verify(TUG, ...played.map(({ file }) => file)).stdout);
  assert.deepEqual(
    reports.map(({ verdict, mode }) => [verdict, mode]),
    MODES.map((mode) => ['verified', mode]),
  );
  const seals = ({ file }) => readFileSync(file, 'utf8').match(/^\{"seal".*/gm);
  assert.deepEqual(seals(simulate(TUG)), seals(played[0]));
  assert.notDeepEqual(seals(simulate(TUG, '--seed', '2')), seals(played[0]));
});

test('the bots leave a game that goes on, and say so', () => {
  for (const mode of MODES) {
    const { status, stderr, file } = simulate(UNRULY, '--mode', mode, '--ticks', '5', '--options', 'never');
    assert.equal(status, 0, stderr);
    assert.match(stderr, /had not ended after 5 ticks/);
    const { verdict, ticks } = JSON.parse(verify(UNRULY, file).stdout);
    assert.ok(verdict === 'incomplete' && ticks > 5 && ticks < 200, `${mode}: ${verdict} after ${ticks}`);
  }
});

test('a game that fails or does not start is named with the cause', () => {
  const empty = join(tempDir(), 'empty.js');
  writeFileSync(empty, '');
  const cases = [
    ...MODES.map((mode) => [[UNRULY, '--options', 'trap', '--mode', mode], /the game failed: .*unreachable/]),
    [[TUG, '--players', '3'], /does not start.*tug of war is for two players/],
    [[TUG, '--open-seats'], /ABI 1/],
    [[TUG, '--tick-micros', '1'], /must be from 4000/],
    [[empty], /empty\.js: this is no game module/],
  ];
  for (const [args, cause] of cases) {
    const { status, stderr } = simulate(...args);
    assert.equal(status, 1, `${args}`);
    assert.match(stderr, cause);
  }
});

test('a bundle is played and verified offline, and one of another id is said to be so', (t) => {
  const bundle = bundleGame(t, CLICKER);
  const played = simulate(bundle, '--players', '3', '--options', '90');
  assert.match(played.stderr, /3 bots played 90 ticks with [1-9]\d* rollbacks/);
  const { status, stdout, stderr } = verify(bundle, played.file, join(FIXTURES, 'script.jsonl.gz'));
  assert.deepEqual(
    [status, ...toLines(stdout).map(({ verdict, bundle }) => [verdict, bundle])],
    [1, ['verified', hashOf(bundle)], ['agreed', undefined]],
  );
  assert.match(stderr, /^.*script\.jsonl\.gz: this is a replay of script:pong@1, but --game is script:clicker@1.*\n$/);
  assert.match(tickseal(['verify', played.file]).stdout, /agreed[^]*give the bundle of script:clicker@1 with --game/);

  // In format 2 the header names the bundle, and another one with the same id is not played.
  const open = simulate(bundle, '--open-seats', '--mode', 'hosted', '--options', '200', '--ticks', '200');
  assert.equal(open.status, 0, open.stderr);
  const { verdict, participation } = JSON.parse(verify(bundle, open.file).stdout);
  assert.deepEqual([verdict, participation.length], ['verified', 3]);
  const other = join(tempDir(), 'other.js');
  writeFileSync(other, `${readFileSync(bundle)}\n// Another build.\n`);
  const refused = JSON.parse(verify(other, open.file).stdout);
  assert.deepEqual([refused.verdict, refused.bundle], ['inconclusive', undefined]);
  assert.ok(refused.message.includes(`names the bundle ${hashOf(bundle)}, but this is ${hashOf(other)}`));
});
