// The manual's code for Node, each piece in a process of its own, which has no shims and must exit by itself.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { playInNode } from '../match/node-player.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { root, startServer, tempDir } from '../support/server.mjs';
import { codeBlock } from './page.mjs';

const GUIDE = 'docs/guides/testing.md';

const project = tempDir();
symlinkSync(join(root, 'node_modules'), join(project, 'node_modules'));
writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
writeFileSync(join(project, 'game.js'), codeBlock(GUIDE, 'export const race'));

async function run(name, code) {
  writeFileSync(join(project, name), code);
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [name], {
    cwd: project,
    env: {},
    timeout: 120_000,
  });
  assert.equal(stderr, '');
  return stdout;
}

test('the testing guide’s tests pass', async () => {
  const code = ['checkGame(', 'joins:', 'secret: true'].map((text) => codeBlock(GUIDE, text)).join('\n');
  assert.match(await run('game.test.js', code), /pass 4\n.*fail 0\n/);
});

test('players in Node', { concurrency: true }, async (t) => {
  const webRoot = join(bundleGame(t, join(project, 'game.js')), '..');
  const server = await startServer(t, { args: ['--web-root', webRoot] });
  const { race } = await import(pathToFileURL(join(project, 'game.js')));
  const bot = codeBlock('docs/reference/sdk.md', 'new SeatKey()').replace('http://127.0.0.1:8080', server.url);

  await Promise.all([
    ...['mesh', 'refereed', 'hosted'].map((mode) =>
      t.test(`the reference’s bots play in ${mode} to a verified replay, and exit`, async () => {
        const code = bot.replace("'refereed'", `'${mode}'`);
        const [first, second] = await Promise.all([0, 1].map((seat) => run(`${mode}-${seat}.js`, code)));
        assert.match(first, /^Seat [01] has won, and the replay is verified\.\n$/);
        assert.equal(second, first);
      }),
    ),

    t.test('in hosted, a page whose game packs another input is refused', async (t) => {
      const game = [race, { ...race, version: '2', input: { jump: 'boolean' } }];
      await assert.rejects(playInNode(t, [server, server], 'hosted', 0, { game }), { code: 'version-mismatch' });
    }),

    t.test('confirmedState trails the state, never takes anything back, and is the reader’s to spoil', async (t) => {
      const game = {
        ...race,
        version: 'with-history',
        init: (setup) => ({ ...race.init(setup), history: [] }),
        step: (state, step) => (race.step(state, step), state.history.push(`${state.places}`)),
      };
      const seen = [];
      const command = (match) => {
        const { history, places } = match.confirmedState;
        assert.equal(history.length, match.statistics().confirmed);
        seen.push({ history, lag: match.state.history.length - history.length });
        places.fill(-1);
        return { run: Math.floor(match.time / 70) % 3 !== match.seat };
      };
      const { matches } = await playInNode(t, [server, server], 'mesh', 0, {
        game,
        options: { distance: 150 },
        command,
      });
      for (const match of matches) match.impair({ delayMs: 30 });
      assert.equal((await matches[0].report()).verdict, 'agreed');
      const { history } = matches[0].state;
      assert.deepEqual(matches[0].confirmedState.history, history);
      for (const past of seen) assert.deepEqual(past.history, history.slice(0, past.history.length));
      assert.ok(seen.some(({ lag }) => lag > 0) && matches.some((match) => match.statistics().rollbacks > 0));
    }),
  ]);
});

test('a bot that reaches no server is told so, and exits', async (t) => {
  const server = await startServer(t);
  const code = `import { Room } from 'tickseal/rooms';
    await Room.list({ game: 'race', server: '${server.url}/elsewhere' }).catch(({ code }) => console.log(code));`;
  assert.equal(await run('lost.js', code), 'unreachable\n');
});

test('a socket that fails with no close, as Node 22’s does, is noticed without a timeout', async () => {
  const code = `import { Room } from 'tickseal/rooms';
    globalThis.setTimeout = () => 0;
    globalThis.WebSocket = class {
      CONNECTING = 0;
      readyState = 0;
      constructor() { setImmediate(() => this.onerror()); }
      close() { this.onerror(); }
    };
    await Room.list({ game: 'race', server: 'http://127.0.0.1' }).catch(({ code }) => console.log(code));`;
  assert.equal(await run('refused.js', code), 'unreachable\n');
});
