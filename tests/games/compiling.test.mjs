// When the server compiles a game module.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { startCluster } from '../support/cluster.mjs';
import { cpuTime } from '../support/cpu.mjs';
import { SNAKES, compileC, hashOf, withPadding } from '../support/games.mjs';
import { openRoom, takeSeat } from '../support/seats.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const TUG = compileC('examples/c/tug.c');
const RULES = { module: hashOf(SNAKES), options: '', tickMicros: 100_000 };

function add(location, wasm) {
  const file = join(tempDir(), 'game.wasm');
  writeFileSync(file, wasm);
  const { status, stdout, stderr } = tickseal(['game', 'add', file, ...location]);
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

/** Adds snakes, and then as many modules as the server compiles unasked. Gives the newest. */
function addOldSnakes(location) {
  add(location, readFileSync(SNAKES));
  return Array.from({ length: 8 }, (_, index) => add(location, withPadding(TUG, Buffer.from([index])))).pop();
}

const compiled = (server, module) =>
  until('the module to be compiled', () => server.output().includes(`game module ${module} is ready`));

/** The server's work before the countdown of a match of snakes, and from then until the match runs. */
async function workAroundCountdown(t, server) {
  const room = await openRoom(t, server, 'hosted', 0, RULES);
  const atOpening = cpuTime(server);
  await room.start();
  const atCountdown = cpuTime(server);
  // Only a match that is running dismisses one of two sockets for the same seat.
  const sockets = [await takeSeat(t, server, room, 0), await takeSeat(t, server, room, 0)];
  await Promise.race(sockets.map(({ closed }) => closed));
  return { before: atCountdown - atOpening, during: cpuTime(server) - atCountdown };
}

test('new modules are compiled unasked, and any other before the countdown of its match', async (t) => {
  const dataDir = join(tempDir(), 'data');
  const newest = addOldSnakes(['--data-dir', dataDir]);
  const server = await startServer(t, { dataDir });
  const { before, during } = await workAroundCountdown(t, server);
  assert.ok(before > during, `${before} before the countdown, ${during} in it`);
  await compiled(server, newest);
});

test('the code is kept on disk, and compiled again if that is damaged', async (t) => {
  const dataDir = join(tempDir(), 'data');
  const module = add(['--data-dir', dataDir], readFileSync(SNAKES));
  const cached = () =>
    readdirSync(join(dataDir, 'module-cache/modules'), { recursive: true, withFileTypes: true }).filter(
      (entry) => entry.isFile() && !entry.name.includes('.'),
    );
  async function inodeAfterStart() {
    const server = await startServer(t, { dataDir });
    await compiled(server, module);
    await server.stop();
    const [file, ...others] = cached().map(({ parentPath, name }) => join(parentPath, name));
    assert.deepEqual(others, []);
    return { file, inode: statSync(file).ino, size: statSync(file).size };
  }
  const first = await inodeAfterStart();
  assert.deepEqual(await inodeAfterStart(), first);
  truncateSync(first.file, 100);
  assert.equal((await inodeAfterStart()).size, first.size);
});

test('a node of a cluster compiles before the countdown too', async (t) => {
  const { postgres, startNode } = await startCluster(t, { nodes: 0 });
  addOldSnakes(['--database-url', postgres.url]);
  const { before, during } = await workAroundCountdown(t, await startNode({ dataDir: tempDir() }));
  assert.ok(before > during, `${before} before the countdown, ${during} in it`);
});

test('a player who takes back a `ready` that waits for the compiler is not ready', async (t) => {
  const server = await startServer(t, { dataDir: tempDir() });
  add(['--data-dir', server.dataDir], readFileSync(SNAKES));
  const room = await openRoom(t, server, 'hosted', 0, RULES);
  const [, guest] = room.players;
  await Promise.all([guest.call('ready', { ready: true }), guest.call('ready', { ready: false })]);
  assert.deepEqual(
    room.state.players.map(({ ready }) => ready),
    [false, false],
  );
});
