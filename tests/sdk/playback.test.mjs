// `Playback` of TypeScript games. The viewer's tests play modules with it.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { defineGame } from 'tickseal/match';
import { Playback, readReplay } from 'tickseal/verify';
import { ScriptEngine } from '../../sdk/dist/game/engine.js';
import { bundleGame, CLICKER } from '../support/bundles.mjs';
import { COMINGS_AND_GOINGS, hashOf, openSeatsLog, plainLog, SNAKES } from '../support/games.mjs';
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

test('a seat for which `view_for` gives no view is shown the whole one, and not a watcher’s', async () => {
  // Only a module can answer so for one seat alone.
  const engine = new ScriptEngine({ ...counter, viewFor: () => [] });
  const viewFor = engine.view_for.bind(engine);
  engine.view_for = (seat) => (seat === 0 ? -1 : viewFor(seat));
  const bundle = { format: 1, id: 'script:counter@1', createEngine: () => engine };
  const playback = await Playback.start(await logOf({ module: bundle.id, ticks: 640 }), bundle);
  const counts = [0, 1, null].map((seat) => playback.view(seat).bodies.length);
  assert.deepEqual(counts, [1, 0, 0]);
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

test('the game is told who sits where, also after a seek back, and one of ABI 1 is refused', async () => {
  const register = defineGame({
    name: 'register',
    version: '1',
    init: ({ players }) => ({ players, joins: [] }),
    step(state, { tick, players, presence, joined }) {
      Object.assign(state, { players, presence });
      for (const seat of joined) state.joins.push([tick, players[seat].user, players[seat].metadata]);
    },
  });
  const logFor = (module, fields) => readReplay(new Blob([openSeatsLog({ module, ...COMINGS_AND_GOINGS, ...fields })]));
  const playback = await Playback.start(await logFor('script:register@1'), register);
  const at = (tick) => {
    playback.seek(tick);
    return playback.state.players.map((player, seat) => `${player?.name} ${playback.state.presence[seat]}`);
  };
  assert.deepEqual(at(300), ['Ada present', 'Di present', 'Cy present', 'undefined empty']);
  assert.deepEqual(playback.state.joins, [
    [101, 'user 4', { team: '<b>' }],
    [201, 'user 5', null],
  ]);
  assert.deepEqual(at(100), ['Ada present', 'Bo present', 'undefined empty', 'undefined empty']);
  assert.deepEqual(at(200), ['Ada present', 'Bo left', 'Cy present', 'undefined empty']);

  const snakes = await WebAssembly.compile(readFileSync(SNAKES));
  await assert.rejects(Playback.start(await logFor(hashOf(SNAKES)), snakes), { code: 'game-failed', message: /ABI 1/ });
});

test('it follows a log that grows, with seeks that stay short, and needs no list of occupants', async () => {
  let steps = 0;
  const counted = { ...counter, step: (state, step) => (steps++, counter.step(state, step)) };
  const log = { ...(await logOf({ module: 'script:counter@1', ticks: 0 })), occupants: undefined, bundle: undefined };
  const playback = await Playback.start(log, counted);
  for (log.ticks = 7; log.ticks <= 7000; log.ticks += 7) {
    playback.seek(Infinity);
    assert.equal(playback.state.tick, log.ticks);
  }
  for (const tick of [1, 6999, 128, 129, 4095, 4096, 0, 3333]) {
    steps = 0;
    playback.seek(tick);
    assert.equal(playback.state.tick, tick);
    assert.ok(steps < 7000 / 64, `a seek to tick ${tick} took ${steps} steps`);
  }
});
