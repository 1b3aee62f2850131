// Declared input, options as an object and copies of past states, on the engine that the netcode calls.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defineGame, Random, rulesFor } from 'tickseal/match';
import { ScriptEngine } from '../../sdk/dist/game/engine.js';
import { commandBytes, encodeCommand, InputCodec } from '../../sdk/dist/game/input.js';
import { start, step } from './engine.mjs';

const INPUT = { fire: 'boolean', move: 'axis', aim: 'angle', weapon: { min: 1, max: 3 }, lean: { min: -300, max: 9 } };
const NEUTRAL = { fire: false, move: 0, aim: 0, weapon: 1, lean: 0 };
const BASE = { name: 'test', version: '1', init: ({ options }) => ({ options }), step() {} };
const codec = new InputCodec(INPUT);

/** What `step` gets when the seats send these bytes. */
function received(...commands) {
  let given;
  const engine = start({ ...BASE, input: INPUT, step: (_, step) => (given = step.commands) });
  engine.write(Uint8Array.from(commands.flatMap((bytes) => [0, bytes.length, ...bytes])));
  engine.step();
  return given;
}

const sent = (command) => received(codec.encode(command))[0];

function startWith(game, options) {
  const engine = new ScriptEngine(game);
  engine.write(Uint8Array.from([...new Uint8Array(32), ...Buffer.from(options)]));
  engine.init(2, 16_667);
  return engine;
}

test('a command reaches step as the page gave it, in bytes that do not depend on the order of fields', () => {
  const command = { fire: true, move: -1, aim: -Math.PI / 2, weapon: 3, lean: -300 };
  assert.deepEqual(sent(command), command);
  // Replays hold these bytes.
  assert.equal(Buffer.from(codec.encode(command)).toString('hex'), '00c015040a');
  assert.deepEqual(
    new InputCodec(Object.fromEntries(Object.entries(INPUT).reverse())).encode(command),
    codec.encode(command),
  );
  for (let lean = -300; lean <= 9; lean++) assert.equal(sent({ lean }).lean, lean);
  for (let move = 0.01; move < 1; move += 0.013) {
    assert.ok(Math.abs(sent({ move }).move - move) <= 0.5 / 127);
    assert.equal(sent({ move: -move }).move, -sent({ move }).move);
  }
});

test('a missing command is neutral, and takes nothing from the next seat’s', () => {
  const [missing, short] = received([], [0], Array(32).fill(255));
  assert.deepEqual([missing, short, sent({})], [NEUTRAL, NEUTRAL, NEUTRAL]);
});

test('any bytes give values within the ranges', () => {
  const random = new Random(new Uint8Array(32));
  for (let round = 0; round < 5000; round++) {
    const bytes = Uint8Array.from(
      { length: random.below(33) },
      () => [0, 128, 255, random.below(256)][random.below(4)],
    );
    const command = codec.decode(bytes, 0, bytes.length);
    const { fire, move, aim, weapon, lean } = command;
    assert.ok(typeof fire === 'boolean' && Math.abs(move) <= 1 && aim > -Math.PI && aim <= Math.PI, `${bytes}`);
    assert.ok([1, 2, 3].includes(weapon) && Number.isInteger(lean) && lean >= -300 && lean <= 9, `${bytes}`);
    assert.deepEqual(codec.decode(codec.encode(command), 0, codec.bytes), command);
  }
});

test('a page’s values are clamped or wrapped, and its mistakes are named', () => {
  const wild = { fire: 'x', move: 7, aim: 2.5 * Math.PI, weapon: Infinity, lean: -1e9 };
  assert.deepEqual(sent(wild), { fire: true, move: 1, aim: Math.PI / 2, weapon: 3, lean: -300 });
  assert.deepEqual(sent({ fire: NaN, move: -0.001, aim: Infinity, weapon: NaN, lean: 'left' }), NEUTRAL);
  assert.equal(sent({ aim: -Math.PI }).aim, Math.PI);
  assert.throws(() => codec.encode({ fier: true }), /the field fier, and the game's input has only fire, move/);
  for (const command of [[1], new Uint8Array(), undefined, null, 1, Promise.resolve({})])
    assert.throws(() => codec.encode(command), /must return an object with the fields/);
});

test('a declaration that is wrong, or over 32 bytes, is refused', () => {
  const angles = Object.fromEntries(Array.from({ length: 16 }, (_, index) => [`aim${index}`, 'angle']));
  assert.deepEqual([commandBytes(defineGame({ ...BASE, input: angles })), commandBytes(BASE)], [32, undefined]);
  assert.throws(() => defineGame({ ...BASE, input: { ...angles, fire: 'boolean' } }), {
    code: 'command-too-long',
    message: /33 bytes, and the limit is 32/,
  });
  for (const jump of ['bool', null, { max: 3 }, { min: 2, max: 1 }, { min: 0, max: 0.5 }, { min: 0, max: 65_536 }])
    assert.throws(() => defineGame({ ...BASE, input: { fire: 'boolean', jump } }), {
      code: 'bad-request',
      message: /field jump must be/,
    });
  assert.throws(() => encodeCommand({ jump: true }), /`input` has fields that are 'boolean', 'axis'/);
});

test('a game with an `input` or `defaultOptions` for its own use gets bytes and text', () => {
  for (const own of [
    ...[() => [1], { jump: 'Space' }, { left: 1, right: 2 }, ['jump'], {}, null].map((input) => ({ input })),
    ...['60', 60, null, () => '60'].map((defaultOptions) => ({ defaultOptions })),
  ]) {
    const game = defineGame({ ...BASE, ...own, step: (state, { commands }) => (state.commands = commands) });
    const engine = startWith(game, rulesFor(game, { options: 'fast' }).options);
    step(engine, [7]);
    assert.deepEqual(engine.state, { options: 'fast', commands: [Uint8Array.of(7)] });
  }
});

const RACE = { ...BASE, defaultOptions: { laps: 3, track: { name: 'oval', gates: [] }, prize: null } };

test('equal options make equal rules, and reach the game with its defaults', () => {
  const text = '{"laps":3,"prize":"cup","track":{"gates":[2,1],"name":"é"}}';
  for (const options of [
    { prize: 'cup', track: { name: 'é', gates: [2, 1] }, laps: undefined },
    { track: { gates: [2, 1], name: 'é' }, laps: 3, prize: 'cup' },
    text,
  ])
    assert.equal(rulesFor(RACE, { options }).options, text);
  assert.deepEqual(startWith(RACE, '{"laps":5}').state.options, { ...RACE.defaultOptions, laps: 5 });
  assert.deepEqual(startWith(RACE, '').state.options, RACE.defaultOptions);
});

test('options that do not fit are refused, by rulesFor and by init', () => {
  const cycle = {};
  cycle.next = cycle;
  for (const [options, message] of [
    [{ lap: 1 }, /no option "lap": it has laps, track, prize/],
    [{ laps: '5' }, /laps must be a number, as its default is, not a string/],
    [{ laps: NaN }, /options.laps is not JSON/],
    [{ prize: [new Map()] }, /options.prize\[0\] is not JSON/],
    [{ prize: cycle }, /nested more than 32 deep/],
    [[], /must be an object, not a list/],
  ])
    assert.throws(() => rulesFor(RACE, { options }), { code: 'bad-request', message });
  assert.throws(() => rulesFor(BASE, { options: { laps: 1 } }), /give it `defaultOptions`/);
  for (const text of [
    'laps=5',
    '5',
    'null',
    '{"__proto__":{}}',
    '{"laps":1e999}',
    `{"prize":${'['.repeat(2000)}${']'.repeat(2000)}}`,
  ])
    assert.throws(() => startWith(RACE, text), /its init threw at tick 0: .*option/);
});

test('a step can change the options that init kept, and not those that it is given', () => {
  const engine = startWith({ ...RACE, step: (state) => state.options.track.gates.push(1) }, '');
  step(engine);
  assert.deepEqual([engine.state.options.track.gates, RACE.defaultOptions.track.gates], [[1], []]);
  const changing = startWith({ ...RACE, step: (_, { options }) => options.track.gates.push(1) }, '');
  assert.throws(() => step(changing), /its step threw at tick 1: TypeError/);
});

test('a game without defaultOptions gets its text, also if that is JSON', () => {
  const text = '{"b": 1, "a": 2}';
  assert.equal(startWith(BASE, rulesFor(BASE, { options: text }).options).state.options, text);
});

test('a past state stays past if the game’s load refills one object', () => {
  const only = { ticks: 0 };
  const engine = start({
    ...BASE,
    init: () => only,
    step: (state) => state.ticks++,
    save: ({ ticks }) => ticks,
    load: (ticks) => Object.assign(only, { ticks }),
  });
  for (const tick of [1, 2, 3]) {
    step(engine);
    engine.save(tick);
  }
  assert.deepEqual([engine.stateAt(1), engine.state], [{ ticks: 1 }, { ticks: 3 }]);
});

test('a past state is a copy, and reading or spoiling it changes nothing in play', () => {
  let saves = 0;
  const dice = {
    ...BASE,
    init: ({ random }) => ({ random, throws: [] }),
    step(state, { emit, tick }) {
      state.throws.push(state.random.uint32());
      emit({ id: tick });
    },
  };
  const save = (state) => (saves++, { ...state, throws: [...state.throws] });
  for (const game of [dice, { ...dice, save, load: save }]) {
    const [read, unread] = [start(game), start(game)];
    for (let tick = 1; tick <= 12; tick++) {
      for (const engine of [read, unread]) {
        step(engine);
        engine.save(tick);
      }
      for (const past of [Math.max(1, tick - 3), tick]) {
        const state = read.stateAt(past);
        assert.deepEqual(state.throws.filter(Boolean), unread.state.throws.slice(0, past));
        const savesBefore = saves;
        assert.ok(read.stateAt(past) === state && saves === savesBefore);
        state.throws.push(0);
      }
      assert.deepEqual([read.hash(), read.view(), read.read()], [unread.hash(), unread.view(), unread.read()]);
    }
  }
});
