import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bundle, dataUrl } from './bundle.mjs';

const { Clock } = await import(dataUrl(bundle("export * from './sdk/src/rooms/clock.ts';")));

/** A clock in virtual time, and a server that is `offset` ahead of it. */
function setUp() {
  const world = { local: 0, offset: 1e12 };
  const clock = new Clock(() => world.local);
  const sample = (out, back) =>
    clock.sample(async () => {
      world.local += out + back;
      return world.local - back + world.offset;
    });
  return { world, clock, sample, error: () => clock.now() - world.local - world.offset };
}

test('the sample with the shortest round trip wins', async () => {
  const { clock, sample, error } = setUp();
  for (const [out, back] of [
    [300, 20],
    [12, 8],
    [20, 400],
  ])
    await sample(out, back);
  clock.settle();
  assert.equal(error(), 2);
});

test('drift is corrected gradually, and time never runs backwards', async () => {
  const { world, clock, sample, error } = setUp();
  await sample(10, 10);
  world.offset -= 200;
  await sample(10, 10);
  for (let step = 0; step < 2100; step++) {
    const before = clock.now();
    world.local += 10;
    assert.ok(Math.abs(clock.now() - before - 10) < 0.101);
  }
  assert.equal(error(), 0);
});

test('after the machine has slept, the clock jumps', async () => {
  const { world, sample, error } = setUp();
  await sample(1, 1);
  world.offset += 3_600_000;
  await sample(50, 50);
  assert.equal(error(), 0);
});
