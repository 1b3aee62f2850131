// The parts of `cargo bench --bench live -- cards` that use the real SDK.
//
//   node bench/live/cards.mjs rules       the rules of a table with ten-minute turns
//   node bench/live/cards.mjs hour        the size of an hour's replay
//   node bench/live/cards.mjs table URL   a player's traffic while it waits, and how long a move takes

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { closeSync, fsyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { rulesFor } from 'tickseal/match';
import { playMatch } from 'tickseal/testing';
import { WebSocket } from 'ws';
import { bot, cards, isTurnOf, moveFor, rulesWith, sitDown } from '../../tests/cards/bot.mjs';
import { tempDir } from '../../tests/support/server.mjs';
import { until, untilViews } from '../../tests/support/wait.mjs';

const SEATS = [0, 1, 2, 3];
const RULES = rulesWith({ turnSeconds: 600, goal: 1000 });
const TICK_MS = RULES.tickMicros / 1000;
const HOUR_TICKS = 3_600_000 / TICK_MS;
/** A multiple of the hub's and the match's intervals. */
const IDLE_SECONDS = 30;
const MOVES = 100;
/** What the SDK and the server may add to the round trip, the tick and the commit. */
const ALLOWANCE_MS = 20;

const percentile = (values, rank) => values.toSorted((a, b) => a - b)[Math.floor(((values.length - 1) * rank) / 100)];
const spread = (values) => [50, 99, 100].map((rank) => percentile(values, rank).toFixed(1)).join(', ');

/** In virtual time. A player thinks for up to six seconds, and all but one leave after an hour. */
async function hour() {
  const bots = SEATS.map((seat) => {
    const player = bot((random) => random.below(6000 / TICK_MS));
    return (turn) => (seat > 0 && turn.tick >= HOUR_TICKS ? turn.leave() : player(turn));
  });
  const { replay, report } = await playMatch(cards, { ...RULES, bots, maxSeconds: 3700 });
  assert.ok(report.verdict === 'verified' && report.ticks >= HOUR_TICKS, report.message);
  const count = (kind) => replay.split(`\n{"${kind}"`).length - 1;
  const kB = (bytes) => (bytes.length / 1000).toFixed(1);
  console.log(`an hour's replay, with ${count('action')} actions and ${count('checkpoint')} checkpoints`);
  console.log(`  ${kB(Buffer.from(replay))} kB, or ${kB(gzipSync(replay))} kB gzipped\n`);
}

/** Gives a function that says how much the hub's and the matches' sockets have read, with WebSocket's framing. */
function meterSockets() {
  const sockets = [];
  globalThis.WebSocket = class extends WebSocket {
    constructor(url) {
      super(url);
      this.on('upgrade', ({ socket }) => sockets.push({ isHub: `${url}`.includes('/deepstream'), socket }));
    }
  };
  const sum = (ofHub) => sockets.reduce((sum, { isHub, socket }) => sum + (isHub === ofHub ? socket.bytesRead : 0), 0);
  return () => [sum(false), sum(true)];
}

/** The least that a commit can take: a page, appended and synced on the disk of the server's data. */
function timeSyncs() {
  const file = openSync(join(tempDir(), 'synced'), 'w');
  const times = Array.from({ length: MOVES }, () => {
    const began = performance.now();
    writeSync(file, Buffer.alloc(4096));
    fsyncSync(file);
    return performance.now() - began;
  });
  closeSync(file);
  return times;
}

/** From `act` until the last seat has the next turn's view. */
async function timeMove(matches) {
  const mover = matches.find(({ seat, playerView }) => isTurnOf(seat, playerView));
  const seen = matches.map(
    (match) =>
      new Promise((resolve) => {
        const stop = match.on('playerView', () => (stop(), resolve(performance.now())));
      }),
  );
  const began = performance.now();
  const [, ...times] = await Promise.all([mover.act(moveFor(mover.playerView)), ...seen]);
  return Math.max(...times) - began;
}

async function table(url) {
  const [bytesRead, code] = [meterSockets(), randomUUID().slice(0, 8)];
  const sessions = SEATS.map(() => sitDown(url, code, { rules: RULES, room: { size: SEATS.length } }));
  await untilViews(sessions);
  const matches = sessions.map(({ match }) => match);
  await until('the table to settle', () => matches[0].time > 3000);

  const before = bytesRead();
  await sleep(IDLE_SECONDS * 1000);
  const [ofMatch, ofHub] = bytesRead().map((bytes, index) => (bytes - before[index]) / IDLE_SECONDS / SEATS.length);
  console.log(
    `  bytes to a waiting player in a second: ${(ofMatch + ofHub).toFixed(0)}, ${ofHub.toFixed(0)} of them from the hub`,
  );

  const [moves, trips] = [[], []];
  for (let move = 0; move < MOVES; move++) {
    // Some moves come after the views have stood still, and all at any moment of a tick.
    await sleep((move % 10 === 0 ? 1500 : 0) + TICK_MS * Math.random());
    moves.push(await timeMove(matches));
    const asked = performance.now();
    await (await fetch(`${url}/health-check`)).arrayBuffer();
    trips.push(performance.now() - asked);
  }
  const syncs = timeSyncs();
  const target = percentile(trips, 50) + TICK_MS + percentile(syncs, 50) + ALLOWANCE_MS;
  console.log('  in ms, as median, 99% and worst:');
  console.log(`    from \`act\` to every seat's view  ${spread(moves)}`);
  console.log(`    a round trip                     ${spread(trips)}`);
  console.log(`    a synced write                   ${spread(syncs)}`);
  const late = moves.filter((time) => time > target).length;
  console.log(
    `  ${late} of ${MOVES} moves took over ${target.toFixed(1)} ms: those two medians, a tick and ${ALLOWANCE_MS} ms`,
  );
  await Promise.all(sessions.map((session) => session.leave()));
}

const rules = () => console.log(JSON.stringify(rulesFor(cards, RULES)));

const [name, url] = process.argv.slice(2);
await { rules, hour, table }[name](url);
