// The outputs of the first release's hash, `Random` and `math`. Replays hold them, so they must never change.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { defineGame, math, Random } from 'tickseal/match';
import { Box, Circle, RevoluteJoint, World } from 'tickseal/planck';
import { start } from './engine.mjs';

const SEED = Uint8Array.from({ length: 32 }, (_, index) => index);
const hashOf = (state) => start(defineGame({ name: 'test', version: '1', init: () => state, step() {} })).hash();
const digest = (numbers) => createHash('sha256').update(numbers.join()).digest('hex').slice(0, 16);
const times = (count, make) => Array.from({ length: count }, make);

function tangle() {
  const [first, second] = [{ name: 'first' }, { name: 'second' }];
  Object.assign(first, { second, self: first });
  Object.assign(second, { first, twice: [first, first] });
  return { second, first };
}

function joinedBodies() {
  const world = new World({ gravity: { x: 0, y: 10 } });
  const bodies = [new Circle(1), new Box(1, 2)].map((shape, x) => {
    const body = world.createDynamicBody({ position: { x, y: 0 }, userData: { x } });
    body.createFixture(shape, { density: 1 });
    return body;
  });
  world.createJoint(new RevoluteJoint({}, ...bodies, { x: 0, y: 1 }));
  times(10, () => world.step(1 / 60));
  return { world, bodies, fixture: bodies[0].getFixtureList() };
}

test('the default hash reaches the end of a chain that is longer than the stack is deep', () => {
  const chain = (end) => times(20_000, () => 0).reduce((next) => ({ next }), end);
  assert.notEqual(hashOf(chain(1)), hashOf(chain(2)));
});

test('the default hash gives its released outputs', () => {
  const { buffer } = Uint8Array.of(1, 2, 3, 4, 250, 251, 252, 253);
  const states = {
    empty: {},
    numbers: [0, -0, 1, -1, 0.1, 2 ** 31, 2 ** 53, 5e-324, Infinity, -Infinity, NaN],
    leaves: ['', 'NaN', 'Zoë "\n" 🎲 \ud800', true, false, null, undefined, 7n, Symbol('s'), () => 1],
    keys: { b: 1, a: 2, B: 3, 10: 4, 9: 5, é: 6, '🎲': 7, '\uffff': 8, '': 9, gone: undefined, [Symbol()]: 1 },
    holes: Object.assign(Array(3), { 1: [], extra: 1 }),
    collections: [new Map([[{ key: 1 }, new Set(['a', [2]])]]), new Date(5), new Date(NaN), /x/, Object.create(null)],
    bytes: [buffer, new DataView(buffer, 2, 3), new Int16Array(buffer), Float32Array.of(0.1), BigInt64Array.of(-1n)],
    instance: new (class {
      x = 1;
      get y() {
        return 2;
      }
    })(),
    tangle: tangle(),
    planck: joinedBodies(),
  };
  const hashes = Object.entries(states).map(([name, state]) => [name, hashOf(state).toString(16)]);
  assert.deepEqual(Object.fromEntries(hashes), {
    empty: 'aae4f3af0d04469f',
    numbers: '82cfa127dfbdbb9d',
    leaves: '80c7f7c66dd12e33',
    keys: '765a863f39a6827c',
    holes: 'c0a753080b905e2c',
    collections: 'cb0192307afc9202',
    bytes: 'b4f558e415057a45',
    instance: 'dcafd3a62dc80b82',
    tangle: 'e7d0a2975ec1b896',
    planck: 'd1774ebba8be2677',
  });
});

test('Random gives its released outputs', () => {
  const random = new Random(SEED);
  const draws = [() => random.uint32(), () => random.next(), (_, index) => random.below(index)];
  assert.deepEqual(
    draws.map((draw) => digest(times(2000, draw))),
    ['54282327efa50a8f', 'c4b9f8d55772c0c8', 'a12e9d9af2bf0c35'],
  );
});

test('math gives its released outputs', () => {
  const random = new Random(SEED);
  const number = () => (2 * random.next() - 1) * [1, 1, 10, 700, 1e9][random.below(5)];
  const pairs = times(2000, (_, index) => [number(), index % 4 ? number() : random.below(20) - 10]);
  const digests = Object.entries(math).map(([name, of]) => [name, digest(pairs.map((pair) => of(...pair)))]);
  assert.deepEqual(Object.fromEntries(digests), {
    acos: 'e2199c5331c39160',
    asin: 'e3b66747c4abffec',
    atan: '5be9be5c3fc65d8f',
    atan2: '78e71a75533c66b3',
    cos: '72d48a51a589cfd6',
    exp: 'a0ae0831e60cab7d',
    hypot: 'e7c75f6cd2e7bd1f',
    log: 'f11a3d922788da7f',
    pow: '12988d562ee16929',
    sin: 'd875e23d2ef116cd',
    tan: 'b10dd5d0d3a810a6',
  });
});
