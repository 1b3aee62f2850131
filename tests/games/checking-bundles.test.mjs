// `game check` on what the bundler makes.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { callAsOperator } from '../support/api.mjs';
import { bundleGame, bundleSource, CLICKER } from '../support/bundles.mjs';
import { startServer, tickseal } from '../support/server.mjs';

test('a sound bundle passes, and is told its cost', (t) => {
  const { status, stdout, stderr } = tickseal(['game', 'check', bundleGame(t, CLICKER), '--ticks', '100']);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /passed, 100 ticks in 2 matches\n {2}Every tick came out the same/);
  assert.match(stdout, /a tick takes \d+ instructions to verify, and \d+ to host/);
});

test('a fault names the line of the game, also from inside planck or the SDK', async (t) => {
  const source = `import { math } from 'tickseal/match';
    import { Circle, definePlanckGame, World } from 'tickseal/planck';
    export default definePlanckGame({
      name: 'faulty',
      version: '1',
      init({ options }) {
        const world = new World();
        for (const x of [0, 1]) world.createDynamicBody({ position: { x, y: 0 } }).createFixture(new Circle(1));
        return { world, options };
      },
      step({ world, options }) {
        if (options === 'library') world.createJoint(null as never);
        if (options === 'loop') for (;;) math.sin(1);
      },
      beginContact: ({ options }) => options === 'clock' && Date.now(),
    });`;
  const [server, body] = [await startServer(t), readFileSync(bundleSource(t, source))];
  const check = (options) => callAsOperator(server, `games/check?ticks=3&options=${options}`, { method: 'POST', body });
  assert.equal((await check('none')).fault, null);
  for (const [options, words] of Object.entries({
    library: /TypeError.*\(at game\.ts:12\)/,
    loop: /instructions \(at game\.ts:13\)/,
    clock: /count ticks \(at game\.ts:15\)/,
  })) {
    assert.match((await check(options)).fault.message, words);
  }
});
