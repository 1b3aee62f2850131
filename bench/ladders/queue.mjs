// Many players enter one ladder's queue at the same moment, while another room is in use.
//
//   cargo build --release && node bench/ladders/queue.mjs [PLAYERS] [SIZE]
//
// It fails if they wait for over a second, or the other room stalls. Each player is a connection of its own, so it needs
// `ulimit -n` above their number.

import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SECRET, token } from '../../tests/hub/support/tokens.mjs';
import { call, logIn } from './rooms-client.mjs';

process.env.TEST_BINARY ??= 'target/release/tickseal';
const { startServer, tempDir } = await import('../../tests/support/server.mjs');

const LIMITS = { matchedMs: 1000, roundTripMs: 50 };
const LOGINS_AT_ONCE = 50;
/** As many as a server's queues take from one address. */
const PLAYERS_PER_ADDRESS = 64;
const MAX_REQUESTS = 6;

const [players = 10_000, size = 2] = process.argv.slice(2).map(Number);
if (!(players > 0 && size >= 2 && size <= 8 && players % size === 0)) {
  console.error('usage: queue.mjs [PLAYERS] [SIZE], where SIZE is from 2 to 8 and divides PLAYERS');
  process.exit(2);
}

/** None shares the other room's address, where it would stand in one line with that room. */
function logInPlayer(server, number) {
  const host = Math.floor(number / PLAYERS_PER_ADDRESS);
  return logIn(server, token({ sub: `user${number}` }), `127.1.${host >> 8}.${host & 255}`);
}

async function waitForRoom(wire) {
  for (let requests = 0; requests < MAX_REQUESTS; requests++) {
    const code = await call(wire, 'queue', { ladder: 'bench', game: 'arena' });
    if (code) return code;
  }
  assert.fail('a player got no room');
}

/** What a rush of requests costs without any matching. */
function askForNoLadder(wire) {
  return assert.rejects(call(wire, 'queue', { ladder: 'none', game: 'arena' }), /no-such-ladder/);
}

/** The processor time that a process has used, which Linux counts in hundredths of a second. */
function processorMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Has all `wires` `ask` at once, beside another room, and prints what that took. */
async function rush(server, title, wires, ask) {
  const otherRoom = fork(new URL('other-room.mjs', import.meta.url), [server.hubUrl, token({})]);
  await once(otherRoom, 'message');

  const [usedBefore, start] = [processorMs(server.pid), performance.now()];
  const waits = wires.map(ask);
  const sentMs = performance.now() - start;
  const answers = await Promise.all(waits);
  const answeredMs = performance.now() - start - sentMs;
  const usedMs = processorMs(server.pid) - usedBefore;
  otherRoom.send('stop');
  const [times] = await once(otherRoom, 'message');
  otherRoom.disconnect();

  const slowestMs = Math.max(...times);
  console.log(`${title}: ${wires.length} players asked within ${sentMs.toFixed(0)} ms.`);
  console.log(`  The last answer came ${answeredMs.toFixed(0)} ms after that, for ${usedMs} ms of the server's time.`);
  console.log(`  The slowest of ${times.length} requests in another room took ${slowestMs.toFixed(1)} ms.`);
  return { answers, answeredMs, slowestMs };
}

const file = join(tempDir(), 'ladders.toml');
writeFileSync(file, `[ladders.bench]\ngame = "arena"\nsize = ${size}\noptions = { ticks = 3600 }\n`);
const server = await startServer(null, { args: ['--ladders', file, '--jwt-secret', SECRET, '--no-rate-limits'] });
try {
  const wires = [];
  while (wires.length < players) {
    const length = Math.min(LOGINS_AT_ONCE, players - wires.length);
    const logins = Array.from({ length }, (_, index) => logInPlayer(server, wires.length + index));
    wires.push(...(await Promise.all(logins)));
  }
  await rush(server, 'With requests that are refused', wires, askForNoLadder);
  const { answers, answeredMs, slowestMs } = await rush(server, 'With a queue', wires, waitForRoom);
  for (const { socket } of wires) socket.terminate();

  assert.equal(new Set(answers).size, players / size);
  assert.ok(answeredMs <= LIMITS.matchedMs && slowestMs <= LIMITS.roundTripMs, `over ${JSON.stringify(LIMITS)}`);
} finally {
  await server.stop('SIGKILL');
}
