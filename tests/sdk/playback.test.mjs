// `Playback` of TypeScript games. The viewer's tests play modules with it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { defineGame } from 'tickseal/match';
import { Playback, readReplay } from 'tickseal/verify';
import { bundleGame, CLICKER } from '../support/bundles.mjs';
import { plainLog, SNAKES } from '../support/games.mjs';
import { dataUrl, importSource } from './bundle.mjs';

const logOf = (fields) => readReplay(new Blob([plainLog(fields)]));

const counter = defineGame({
  name: 'counter',
  version: '1',
  init: () => ({ tick: 0 }),
  step(state, { tick, options, emit }) {
    if (`${tick}` === options) throw new RangeError('too far');
    state.tick = tick;
    emit({ value: tick });
  },
  view: ({ tick }) => [{ id: 1, data: { tick } }],
});

test('a game and its bundle give the same state at a tick, in whatever order it is reached', async (t) => {
  const inputs = (tick) => [tick % 3 ? '01' : 'missing', tick > 400 ? 'left' : '01'];
  const log = await logOf({ module: 'script:clicker@1', options: '600', ticks: 700, inputs });
  const { clicker } = await importSource('tests/games/sources/clicker.ts');
  const { tickseal } = await import(dataUrl(readFileSync(bundleGame(t, CLICKER), 'utf8')));
  const [forwards, leaping] = [await Playback.start(log, clicker), await Playback.start(log, tickseal)];
  const at = (playback, tick) => {
    playback.seek(tick);
    return [playback.tick, structuredClone(playback.state), playback.hash(), playback.view(), playback.result()];
  };
  const expected = Array.from({ length: 601 }, (_, tick) => at(forwards, tick));
  for (const tick of [300, 6, 599, 0, 600, 12, 11, 451]) assert.deepEqual(at(leaping, tick), expected[tick]);
  assert.deepEqual(at(leaping, 700), expected[600], 'it plays on after the end');
  assert.deepEqual([leaping.state.ticksLeft, JSON.parse(leaping.result()).scores], [0, leaping.state.scores]);
});

test('a view has the events of its own tick and the bodies’ data, also after a seek back', async () => {
  const playback = await Playback.start(await logOf({ module: 'script:counter@1', ticks: 640 }), counter);
  for (const tick of [640, 5, 320, 321, 0]) {
    playback.seek(tick);
    const { bodies, events } = playback.view();
    assert.deepEqual([bodies[0].data, events.map(({ value }) => value)], [{ tick }, tick ? [tick] : []]);
  }
});

test('a game of another id is refused, and one that throws names the tick', async () => {
  const log = await logOf({ module: 'script:counter@1', options: '7', ticks: 10 });
  for (const [game, message] of [
    [{ ...counter, version: '2' }, /^the replay is of script:counter@1, not of script:counter@2: use the game that/],
    [{ format: 1, id: 'script:chess@1', createEngine: assert.fail }, /not of script:chess@1/],
    [{ format: 2, id: 'script:counter@1', createEngine: assert.fail }, /format 2/],
    [await WebAssembly.compile(readFileSync(SNAKES)), /not of a wasm module/],
  ])
    await assert.rejects(Playback.start(log, game), { code: 'version-mismatch', message });
  await assert.rejects(Playback.start(log, undefined), { code: 'bad-request' });

  const playback = await Playback.start(log, counter);
  const failure = {
    code: 'game-failed',
    message: 'the game failed at tick 7: too far',
    cause: new RangeError('too far'),
  };
  assert.throws(() => playback.seek(10), failure);
});
