// A TypeScript game with 24 planck bodies at 60 ticks a second: rolling back 8 ticks and playing them again, as
// the netcode does it. Beside it, the same 8 ticks with no saved states, and with planck's Serializer at each.
// Run `npm run build --workspace tickseal` first.

import { cloneWorld, Serializer } from 'tickseal/planck';
import { start, step } from '../../tests/sdk/engine.mjs';
import { heap, heapGame, PLAYERS, push } from './heap.mjs';

const [DEPTH, ROLLBACKS, RUNS, SLOTS] = [8, 300, 5, 145];

/** A game has `play(tick, keys)`, which also saves, and `load(tick)`. */
function sdk() {
  const engine = start(heapGame, { seats: PLAYERS });
  const play = (tick, keys) => (step(engine, keys), engine.save(tick % SLOTS), engine.result(), engine.view());
  return { play, load: (tick) => engine.load(tick % SLOTS) };
}

function plain(copy) {
  let world = heap();
  const saved = [];
  const play = (tick, keys) => (push(world, keys), world.step(1 / 60), (saved[tick % (DEPTH + 1)] = copy?.(world)));
  return { play, load: (tick) => copy && (world = copy(saved[tick % (DEPTH + 1)])), world: () => world };
}

const keys = (tick, guess) =>
  Array.from({ length: PLAYERS }, (_, seat) => (Math.floor(tick / 20) * (1 + seat) + (seat ? 0 : guess)) % 3);
const serialize = (world) => Serializer.fromJson(Serializer.toJson(world));
const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];

/** The milliseconds that pass, which a frame must hold, and those of CPU on all threads, the collector's too. */
function time(work) {
  const [begun, used] = [performance.now(), process.cpuUsage()];
  work();
  const [elapsed, { user, system }] = [performance.now() - begun, process.cpuUsage(used)];
  return { elapsed, cpu: (user + system) / 1000 };
}

/** The milliseconds of each rollback. */
function measure(game) {
  let tick = 0;
  while (tick < 120) game.play(++tick, keys(tick, 0));
  return Array.from({ length: ROLLBACKS }, (_, rollback) => {
    game.play(++tick, keys(tick, 0));
    return time(() => {
      game.load(tick - DEPTH);
      for (let again = tick - DEPTH + 1; again <= tick; again++) game.play(again, keys(again, rollback % 2));
    });
  });
}

const sides = { 'the SDK': sdk, 'no saved states': () => plain(), 'the Serializer': () => plain(serialize) };
const times = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
for (let run = 0; run < RUNS; run++)
  for (const [name, make] of Object.entries(sides)) times[name].push(...measure(make()));
for (const clock of ['elapsed', 'cpu']) {
  const at = (name, share) =>
    quantile(
      times[name].map((sample) => sample[clock]),
      share,
    );
  for (const name of Object.keys(sides)) {
    console.log(
      `${name}, ${clock}: median ${at(name, 0.5).toFixed(2)} ms, 99th percentile ${at(name, 0.99).toFixed(2)} ms; the SDK takes ${(at('the SDK', 0.5) / at(name, 0.5)).toFixed(2)} of it`,
    );
  }
}

const settled = plain();
measure(settled);
const copies = [cloneWorld, serialize].map((copy) =>
  quantile(
    Array.from({ length: 1000 }, () => time(() => copy(settled.world())).elapsed),
    0.5,
  ).toFixed(2),
);
console.log(
  `one copy with ${settled.world().getContactCount()} contacts: cloneWorld ${copies[0]} ms, the Serializer ${copies[1]} ms`,
);
