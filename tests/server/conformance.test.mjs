// Both verifiers give each file of tests/fixtures/conformance the verdict that the format's specification does.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cases } from '../../scripts/conformance/cases.mjs';
import { GAME, MODULE } from '../support/scribe.mjs';
import { FIRST_ARENA, judgeByHand, toLines } from '../support/by-hand.mjs';
import { root, tickseal } from '../support/server.mjs';

const FIXTURES = join(root, 'tests/fixtures');
const REPLAYS = join(FIXTURES, 'conformance/replays');
const expected = JSON.parse(readFileSync(join(FIXTURES, 'conformance/expected.json')));
const files = Object.keys(expected);
const gist = ({ error, id, verdict, result }) => (error ? { error: true } : { id, verdict, result });

test('tickseal verify conforms', () => {
  const { stdout } = tickseal(['verify', '--json', '--game', '../game.wasm', ...files], { cwd: REPLAYS });
  assert.deepEqual(Object.fromEntries(toLines(stdout).map((report) => [report.file, gist(report)])), expected);
});

test('the verifier that was written from the specification conforms', () => {
  const judged = (file) => [file, gist(judgeByHand(readFileSync(join(REPLAYS, file)), { [MODULE]: GAME }))];
  assert.deepEqual(Object.fromEntries(files.map(judged)), expected);
});

test('it also agrees on the replays of the first release, whose game has ABI 1', () => {
  const modules = { [FIRST_ARENA]: readFileSync(join(root, `crates/arena/modules/${FIRST_ARENA}.wasm`)) };
  for (const [file, report] of Object.entries(JSON.parse(readFileSync(join(FIXTURES, 'format-1/expected.json')))))
    assert.deepEqual(gist(judgeByHand(readFileSync(join(FIXTURES, 'format-1', file)), modules)), gist(report), file);
});

test('the set is what scripts/conformance/make.mjs writes', () => {
  assert.deepEqual(
    cases.map(({ file, verdict }) => [file, verdict]),
    files.map((file) => [file, expected[file].verdict ?? 'error']),
  );
  // Versions of zlib may pack the same text differently.
  for (const { file, bytes } of cases.filter(({ file }) => !file.endsWith('.gz')))
    assert.ok(bytes.equals(readFileSync(join(REPLAYS, file))), file);
});
