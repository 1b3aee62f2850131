// Rolling back and playing 8 ticks again, with a saved state at each: the arena's module against
// planck.js with its Serializer, on the same field with 24 bodies, in this Node's V8.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Box, Chain, Circle, Serializer, World } from 'planck';
import { ARENA } from '../../tests/support/player.mjs';
import { root } from '../../tests/support/server.mjs';

const [PLAYERS, CRATES, BALLS, DEPTH, ROLLBACKS, RUNS] = [4, 4, 16, 8, 200, 7];
const module = new WebAssembly.Module(readFileSync(join(root, `crates/arena/modules/${ARENA}.wasm`)));
const DIRECTIONS = [1, 9, 8, 10, 2, 6, 4, 5];

/** Each player holds a direction for a third of a second. `guess` makes each replay differ. */
const keys = (tick, seat, guess) => DIRECTIONS[(Math.floor(tick / 20) * (3 + 2 * seat) + (seat === 0 ? guess : 0)) % 8];

/** A game has `play(tick, guess)`, which also saves, and `load(tick)`. */
function arena() {
  const { exports: game } = new WebAssembly.Instance(module);
  const buffer = (len, start = game.buffer(len)) => new Uint8Array(game.memory.buffer, start, len);
  const setup = [...new Uint8Array(32), ...Buffer.from(JSON.stringify({ ticks: 100_000, balls: BALLS }))];
  buffer(setup.length).set(setup);
  if (game.init(PLAYERS, 16_667) !== 0) throw new Error('the arena refused its setup');
  return {
    play(tick, guess) {
      buffer(3 * PLAYERS).set(Array.from({ length: PLAYERS }, (_, seat) => [0, 1, keys(tick, seat, guess)]).flat());
      game.step();
      game.save(tick % (DEPTH + 1));
      game.result();
      buffer(game.view()).slice();
    },
    load: (tick) => game.load(tick % (DEPTH + 1)),
  };
}

function planck() {
  let world = new World({ allowSleep: false });
  const polar = (angle, distance) => ({ x: Math.cos(angle) * distance, y: Math.sin(angle) * distance });
  const ring = (count, distance) =>
    Array.from({ length: count }, (_, index) => polar((2 * Math.PI * index) / count, distance));
  world.createBody().createFixture(new Chain(ring(32, 10), true));
  const add = (position, shape, fixture) => world.createDynamicBody({ position }).createFixture(shape, fixture);
  for (const at of ring(PLAYERS, 7)) add(at, new Circle(0.7), { density: 2, restitution: 0.5 });
  for (const at of ring(CRATES, 4.8)) add(at, new Box(0.55, 0.55), { density: 3 });
  for (const at of ring(BALLS, 2.8)) add(at, new Circle(0.5), { density: 1, restitution: 0.8, friction: 0.1 });
  const saved = [];
  return {
    play(tick, guess) {
      let seat = 0;
      for (let body = world.getBodyList(); body; body = body.getNext()) {
        if (body.getFixtureList().getShape().getRadius() !== 0.7) continue;
        const held = keys(tick, seat++, guess);
        const { x, y } = body.getLinearVelocity();
        body.setLinearVelocity({
          x: x * 0.95 + (((held >> 3) & 1) - ((held >> 2) & 1)) / 2,
          y: y * 0.95 + (((held >> 1) & 1) - (held & 1)) / 2,
        });
      }
      world.step(1 / 60);
      // The old world is the saved state, and play goes on in its clone.
      saved[tick % (DEPTH + 1)] = world;
      world = Serializer.fromJson(Serializer.toJson(world));
    },
    load: (tick) => (world = Serializer.fromJson(Serializer.toJson(saved[tick % (DEPTH + 1)]))),
  };
}

/** The milliseconds of one rollback. */
function measure(game) {
  let tick = 0;
  while (tick < 120) game.play(++tick, 0);
  let total = 0;
  for (let rollback = 0; rollback < ROLLBACKS; rollback++) {
    game.play(++tick, 0);
    const start = performance.now();
    game.load(tick - DEPTH);
    for (let again = tick - DEPTH + 1; again <= tick; again++) game.play(again, rollback % 2);
    total += performance.now() - start;
  }
  return total / ROLLBACKS;
}

const runs = Array.from({ length: RUNS }, () => [measure(arena()), measure(planck())]);
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
const [ours, theirs] = [0, 1].map((side) => median(runs.map((run) => run[side])));
console.log(
  `arena ${ours.toFixed(2)} ms, planck ${theirs.toFixed(2)} ms, ratio ${median(runs.map(([a, b]) => a / b)).toFixed(3)}`,
);
