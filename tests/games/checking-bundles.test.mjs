// `game check` on what the bundler makes.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { playMatch } from 'tickseal/testing';
import { callAsOperator } from '../support/api.mjs';
import { bundleGame, bundleSource, CLICKER } from '../support/bundles.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';

test('a sound bundle passes, and is told its cost', (t) => {
  const { status, stdout, stderr } = tickseal(['game', 'check', bundleGame(t, CLICKER), '--ticks', '100']);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /passed, 100 ticks in 2 matches\n {2}Every tick came out the same/);
  assert.match(stdout, /a tick takes \d+ instructions to verify, and \d+ to host/);
});

test('the server’s engine reads names and metadata as a page’s does, and `--fixed-seats` spares a game empty seats', async (t) => {
  const game = {
    name: 'greeter',
    version: '1',
    init: ({ players }) => ({ names: players.map((player) => player.name), seen: [players], tick: 0 }),
    step: (state, { players, joined, tick }) => (
      state.seen.push(joined.map((seat) => players[seat])),
      (state.tick = tick)
    ),
    result: ({ tick }) => tick === 150 && 'over',
  };
  const fields = Object.entries(game).map(([key, value]) => `${key}: ${value.call ? value : JSON.stringify(value)}`);
  const bundle = bundleSource(t, `export default { ${fields.join()} };`);
  const check = (...flags) => tickseal(['game', 'check', bundle, '--ticks', '20', ...flags]);
  assert.match(check().stdout, /failed \(trap\) at tick 0 .*\n.*game\.ts:1.*`--fixed-seats`/);
  assert.match(check('--fixed-seats').stdout, /passed.* --seed 1 --fixed-seats\n$/s);

  const deepest = JSON.parse('['.repeat(256) + ']'.repeat(256));
  const odd = JSON.parse('{"__proto__":"\\ud800","2":1e-320,"1":"\\u0000"}');
  const { replay } = await playMatch(game, {
    bots: [() => [], ({ leave }) => (leave(), [])],
    players: [{ name: '\ufeffZoë 🎲', metadata: deepest }],
    joins: [{ seat: 1, tick: 0, bot: () => [], player: { name: '', metadata: odd } }],
  });
  const file = join(tempDir(), 'replay.jsonl');
  writeFileSync(file, replay);
  const report = JSON.parse(tickseal(['verify', '--json', file, '--game', bundle]).stdout);
  assert.deepEqual([report.verdict, report.participation.length], ['verified', 3], report.message);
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
