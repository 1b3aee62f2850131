// Actions and secret matches in `simulate`, `verify` and `game check`, against the verifier that is written by hand.

import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bundleGame } from '../support/bundles.mjs';
import { checkByHand, toLines, toText } from '../support/by-hand.mjs';
import { compileC } from '../support/games.mjs';
import { tempDir, tickseal } from '../support/server.mjs';

const SCRAPBOOK = 'tests/games/sources/scrapbook.ts';
const QUICK = ['--tick-micros', '100000', '--action', '{"bid":[1,2]}'];

function simulate(...args) {
  const { status, stdout, stderr } = tickseal(['simulate', ...args]);
  assert.equal(status, 0, stderr);
  return stdout;
}

function verify(texts, ...args) {
  const folder = tempDir();
  texts.forEach((text, index) => writeFileSync(join(folder, `${index}.jsonl`), text));
  return toLines(tickseal(['verify', '--json', folder, ...args]).stdout);
}

test('a secret match of the arena verifies, also by hand, and is tampered with any other reveal', () => {
  const text = simulate('--secret', '--ticks', '70');
  const [header, , ...rest] = toLines(text);
  const { seed, secret, rules } = header.header.body;
  assert.deepEqual([seed, rules.secret, rules.mode], [null, true, 'hosted']);

  const wrong = toText([header, { reveal: { share: '07'.repeat(32) } }, ...rest]);
  const [report, ...others] = verify([text, wrong, toText([header, ...rest])]);
  assert.equal(report.verdict, 'verified', report.message);
  assert.deepEqual(report.secret, { commitment: secret.commitment, revealed: true, shares: [0, 1] });
  assert.deepEqual(checkByHand(text), { id: report.id, result: report.result });
  for (const { verdict, lines } of others) assert.deepEqual([verdict, lines], ['tampered', [2, 2]]);
  assert.throws(() => checkByHand(wrong));
});

test('QuickJS and V8 make the same of odd actions and of a secret shuffle', async (t) => {
  const bundle = join(tempDir(), 'scrapbook.mjs');
  copyFileSync(bundleGame(t, SCRAPBOOK), bundle);
  const { createEngine } = (await import(bundle)).tickseal;
  const texts = [['--secret'], ['--open-seats', '--ticks', '110']].map((flags) =>
    simulate('--game', bundle, '--players', '3', ...QUICK, ...flags),
  );
  for (const [index, report] of verify(texts, '--game', bundle).entries()) {
    assert.equal(report.verdict, 'verified', report.message);
    assert.ok(JSON.parse(report.result).actions >= 20, report.result);
    assert.deepEqual(checkByHand(texts[index], createEngine()), { id: report.id, result: report.result });
  }

  const checked = tickseal(['game', 'check', bundle, '--secret', '--ticks', '110', ...QUICK]);
  assert.equal(checked.status, 0, checked.stdout + checked.stderr);
  assert.doesNotMatch(checked.stdout, /Warning/);
  assert.match(checked.stdout, /--secret --action '\{"bid":\[1,2\]\}'/);
});

test('what cannot be played is refused with the reason', () => {
  const tug = compileC('examples/c/tug.c');
  for (const [args, reason] of [
    [['simulate', '--secret', '--mode', 'mesh'], /secret needs the mode hosted: .* every browser runs the game/],
    [['simulate', '--secret', '--game', tug], /--secret needs a game of ABI 2/],
    [['simulate', '--game', tug, '--action', '{bid'], /its value is not JSON/],
    [['game', 'check', tug, '--secret'], /ABI 1, and so can keep no secret/],
    [['game', 'check', tug, '--action', '{bid'], /action 1 cannot be sent, since its value is not JSON/],
  ]) {
    const { status, stderr } = tickseal(args);
    assert.notEqual(status, 0);
    assert.match(stderr, reason);
  }
});
