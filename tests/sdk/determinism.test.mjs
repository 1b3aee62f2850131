// What keeps a TypeScript game the same everywhere: random numbers, math, saved states and the development mode.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { defineGame, math, Random } from 'tickseal/match';
import { start, step } from './engine.mjs';

const SEED = Uint8Array.from({ length: 32 }, (_, index) => index);
const named = (game) => defineGame({ name: 'test', version: '1', step() {}, ...game });

test('the generator draws what another MT19937 draws', () => {
  // From Python: random.Random(int.from_bytes(bytes(range(32)), "little")).getrandbits(32).
  const random = new Random(SEED);
  const draws = Array.from({ length: 2000 }, () => random.uint32());
  assert.deepEqual([...draws.slice(0, 3), draws[1999]], [43558048, 4077511150, 3365134822, 1369819083]);
});

test('math is within a few units in the last place of Math', () => {
  const random = new Random(SEED);
  const around = (reach) => () => (2 * random.next() - 1) * reach * 10 ** -random.below(4);
  const positive = () => Math.exp(around(700)());
  const ARGUMENTS = {
    sin: [around(1e6)],
    cos: [around(1e6)],
    tan: [around(9)],
    asin: [around(1)],
    acos: [around(1)],
    atan: [around(99)],
    exp: [around(700)],
    log: [positive],
  };
  Object.assign(ARGUMENTS, {
    atan2: [around(9), around(9)],
    hypot: [around(9), around(9)],
    pow: [() => 0.5 + random.next(), around(5)],
  });
  assert.deepEqual(Object.keys(math).sort(), Object.keys(ARGUMENTS).sort());
  for (const [name, makers] of Object.entries(ARGUMENTS)) {
    for (let count = 0; count < 20_000; count++) {
      const args = makers.map((make) => make());
      const [ours, native] = [math[name](...args), Math[name](...args)];
      if (!(Math.abs(ours - native) <= 2e-15 * Math.abs(native)))
        assert.fail(`${name}(${args}) is ${ours}, not ${native}`);
    }
  }
});

test('math agrees with Math at zeros, infinities and NaN', () => {
  const edges = [0, -0, Infinity, -Infinity, NaN];
  for (const name of ['sin', 'cos', 'tan', 'asin', 'acos', 'atan', 'exp', 'log'])
    for (const x of edges) assert.equal(math[name](x), Math[name](x), `${name}(${x})`);
  for (const y of [...edges, 1, -1])
    for (const x of [...edges, 1, -1]) assert.equal(math.atan2(y, x), Math.atan2(y, x), `atan2(${y}, ${x})`);
  assert.deepEqual(
    [math.pow(-2, 3), math.pow(2, -2), math.pow(0, 0), math.pow(0, 0.5), math.log(-1)],
    [-8, 0.25, 1, 0, NaN],
  );
});

class Unit {
  x = 0;
  move(by) {
    this.x += by;
  }
}

/** Classes, cycles, shared objects and every kind of collection, and a count of draws that depends on the commands. */
const zoo = named({
  init({ random }) {
    const units = [new Unit(), new Unit()];
    const state = {
      units,
      leader: units[1],
      byUnit: new Map([[units[0], 0]]),
      seen: new Set(),
      cells: new Int16Array(4),
      big: 1n,
      random,
    };
    return Object.assign(state, { self: state });
  },
  step(state, { commands, tick }) {
    commands.forEach(([key], seat) => key && state.units[seat].move(state.random.below(9)));
    state.self.leader.move(1);
    state.byUnit.set(state.units[0], state.byUnit.get(state.units[0]) + state.units[1].x);
    state.seen.add(commands[0][0]);
    state.cells[tick % 4] += state.units[0].x;
    state.big += BigInt(state.cells[0]);
  },
});

test('whatever is guessed and rolled back, a game ends as it does when played straight', () => {
  const random = new Random(SEED);
  const keys = Array.from({ length: 1500 }, () => [random.below(3), random.below(3)]);
  const straight = start(zoo);
  const hashes = keys.map((pair) => (step(straight, pair), straight.hash()));
  assert.equal(new Set(hashes).size, keys.length);

  const rolled = start(zoo);
  rolled.save(0);
  for (let tick = 0; tick < keys.length;) {
    for (let ahead = 1, depth = random.below(12); ahead <= depth; ahead++) {
      step(rolled, [random.below(3), random.below(3)]);
      rolled.save((tick + ahead) % 16);
    }
    rolled.load(tick % 16);
    // While it catches up, the netcode saves nothing.
    for (let left = 1 + random.below(9); left > 0 && tick < keys.length; left--) step(rolled, keys[tick++]);
    rolled.save(tick % 16);
    assert.equal(rolled.hash(), hashes[tick - 1], `tick ${tick}`);
  }
});

test('the default hash goes by value', () => {
  const hash = (state) => start(named({ init: () => state })).hash();
  const point = { x: 1 };
  assert.equal(hash({ a: point, b: point, c: -0 }), hash({ c: 0, b: { x: 1 }, a: { x: 1 }, d: undefined }));
  const others = [
    { a: 1 },
    { a: '1' },
    { b: 1 },
    { a: 1 + 2 ** -52 },
    { a: [1] },
    { a: [[1], []] },
    { a: [[], [1]] },
    { a: new Map([[1, 2]]) },
    { a: new Map([[2, 1]]) },
    { a: null },
  ];
  assert.equal(new Set(others.map(hash)).size, others.length);
});

test('a game’s own save, load and hash are used', () => {
  const engine = start(
    named({
      init: () => ({ count: 0, scratch: Math.random() }),
      step: (state) => state.count++,
      save: ({ count }) => count,
      load: (count) => ({ count }),
      hash: ({ count }) => count,
    }),
  );
  const first = engine.hash();
  engine.save(0);
  step(engine);
  assert.notEqual(engine.hash(), first);
  engine.load(0);
  assert.deepEqual([engine.state, engine.hash()], [{ count: 0 }, first]);
});

test('what is no game is refused in words', () => {
  for (const change of [
    { name: '' },
    { name: 'é' },
    { version: 1 },
    { name: 'x'.repeat(63) },
    { step: undefined },
    { save() {} },
  ]) {
    assert.throws(() => named({ init: () => ({}), ...change }), { code: 'bad-request', message: /^a game needs/ });
  }
});

test('the development mode names each impure call once, and the field that a rollback changes', (t) => {
  t.mock.method(console, 'warn', () => {});
  const warningsOf = (game) => {
    const engine = start(named(game), { debug: true });
    for (let tick = 0; tick < 3; tick++) step(engine);
    return engine.warnings;
  };
  assert.deepEqual(warningsOf(zoo), []);

  const natives = () => [Math.random, Math.sin, Date, Date.now, performance.now];
  const before = natives();
  const impure = warningsOf({
    init: () => ({ at: Math.sin(0) }),
    step: () => [Math.random(), Date.now(), new Date(), new Date(0), performance.now()],
  });
  assert.deepEqual(
    impure.map(({ message }) => message.match(/'s (\w+ calls .*?\(\))/)[1]),
    [
      'init calls Math.sin()',
      'step calls Math.random()',
      'step calls Date.now()',
      'step calls new Date()',
      'step calls performance.now()',
    ],
  );
  assert.deepEqual(natives(), before);

  let outside = 0;
  const [leak, ...more] = warningsOf({
    init: () => ({ bullets: [{ id: 0 }] }),
    step: (state) => state.bullets.push({ id: ++outside }),
  });
  assert.deepEqual([leak.kind, leak.tick, leak.field, more], ['rollback', 1, 'state.bullets[1].id', []]);
  assert.match(leak.message, /was 1, and then 2/);
});

test('a game that loses a #private field in a rollback is told why', () => {
  class Player {
    #health = 3;
    hurt() {
      return --this.#health;
    }
  }
  const engine = start(named({ init: () => ({ player: new Player() }), step: ({ player }) => void player.hurt() }));
  engine.save(0);
  engine.load(0);
  assert.throws(() => step(engine), /loses #private fields: use plain ones/);
});
