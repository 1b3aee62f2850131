// The heaviest game that the benchmarks play: 24 planck bodies.

import { Box, Chain, Circle, definePlanckGame, World } from 'tickseal/planck';

const BODIES = 24;
export const PLAYERS = 4;

/** A heap in a box under gravity, which never sleeps and which four players stir. */
export function heap() {
  const world = new World({ gravity: { x: 0, y: 10 }, allowSleep: false });
  world.createBody().createFixture(
    new Chain(
      [
        { x: 0, y: 0 },
        { x: 9, y: 0 },
        { x: 9, y: 9 },
        { x: 0, y: 9 },
      ],
      true,
    ),
  );
  for (let index = 0; index < BODIES; index++) {
    const body = world.createDynamicBody({
      position: { x: 1 + (index % 6) * 1.3, y: 2 + Math.floor(index / 6) * 1.3 },
    });
    body.createFixture(index % 2 ? new Box(0.5, 0.5) : new Circle(0.5), { density: 1, friction: 0.3 });
  }
  return world;
}

export function push(world, keys) {
  for (let [seat, body] = [0, world.getBodyList()]; seat < PLAYERS; seat++, body = body.getNext())
    body.applyForceToCenter({ x: 20 * (keys[seat] - 1), y: 0 });
}

/** The options are the ticks to play. */
export const heapGame = definePlanckGame({
  name: 'heap',
  version: '1',
  init: ({ options }) => ({ world: heap(), ticksLeft: Number(options) || Infinity }),
  step(state, { commands }) {
    push(
      state.world,
      commands.map(([key = 1]) => key % 3),
    );
    state.ticksLeft--;
  },
  result: ({ ticksLeft }) => ticksLeft === 0 && 'over',
});
