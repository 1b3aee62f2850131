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

test('data past the limit, or that is no JSON, is refused in words', () => {
  const encode = (data) => encodeBodies([{ id: 7, data }], []);
  assert.equal(decodeView(encode('x'.repeat(65_531))).bodies[0].data.length, 65_531);
  assert.throws(() => encode('x'.repeat(65_532)), /has 65537 bytes as JSON, and the limit is 65536/);
  assert.throws(() => encode(1n), /the data of body 7 must be JSON/);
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
