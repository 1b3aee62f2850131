// A body's own data, from a game's view to what a page gets.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Circle, World, definePlanckGame } from 'tickseal/planck';
import { decodeView, encodeBodies } from '../../sdk/dist/game/bodies.js';
import { start } from './engine.mjs';

test('any JSON comes back on its body, and never on an event of the same id', () => {
  const values = [null, false, 0, '', 'a b\nc \ud800', { deep: [{ é: 1.5 }] }];
  const given = [...values.map((data, id) => ({ id, data })), { id: 8 }, { id: 9, data: () => {} }];
  const { bodies, events } = decodeView(encodeBodies(given, [{ id: 0, data: 1 }]));
  assert.deepEqual(
    [...bodies, ...events].map((body) => ('data' in body ? body.data : 'none')),
    [...values, 'none', 'none', 'none'],
  );
});

test('a view without data is only its bodies, and one with data has the documented layout', () => {
  assert.equal(encodeBodies([{ id: 1 }, { id: 2, data: undefined }], []).length, 64);
  assert.equal(
    Buffer.from(encodeBodies([{ id: 12, data: { a: 1 } }], []).subarray(32)).toString(),
    `12 {"a":1}${'\n'.repeat(22)}tickseal: data of the bodies\x20\0\0\0`,
  );
});

test('data that is no JSON, or past the limit, is left out with one warning', (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const encode = (data, others = []) => encodeBodies([{ id: 7, data }, ...others], []);
  assert.equal(decodeView(encode('x'.repeat(65_531))).bodies[0].data.length, 65_531);
  const cycle = [];
  cycle.push(cycle);
  for (const data of [cycle, 1n, 'x'.repeat(65_532), 'é'.repeat(40_000)])
    assert.deepEqual(encode(data), encode(undefined));
  // A view with the most bodies has no room left.
  assert.equal(encode(1, Array(16_383).fill({})).length, 16_384 * 32);
  assert.equal(warn.mock.callCount(), 1);
  assert.match(warn.mock.calls[0].arguments[0], /without its bodies' data, since that of body 7 must be JSON/);
});

test('a planck body has the data of its user data', () => {
  const init = () => {
    const world = new World();
    world.createBody({ userData: { data: { team: 'red' } } }).createFixture(new Circle(1));
    return { world };
  };
  const engine = start(definePlanckGame({ name: 'ball', version: '1', init, step() {} }));
  engine.view();
  assert.deepEqual(decodeView(engine.read()).bodies[0].data, { team: 'red' });
});
