import assert from 'node:assert/strict';
import { test } from 'node:test';
import { playMatch } from 'tickseal/testing';
import { football } from './src/game.js';

await test('both players see one match, on a bad network', async () => {
  const { desyncs, report } = await playMatch(football, {
    bots: [() => ({ x: 1, y: 0 }), ({ random }) => ({ x: -1, y: random.below(3) - 1 })],
    options: { seconds: 3 },
    delayMs: 80,
    loss: 0.1,
  });
  assert.deepEqual([desyncs, report.verdict], [[], 'verified']);
});
