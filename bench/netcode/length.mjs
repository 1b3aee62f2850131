// One player's time a tick and memory, over a match and then over one ten times as long. Four
// sessions of the browsers' netcode play the arena with 24 bodies in virtual time, 50 ms apart.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as ed25519 from '@noble/ed25519';
import { initSync, Session } from '../../sdk/src/match/generated/netcode.js';
import { ARENA, arenaRules } from '../../tests/support/player.mjs';
import { root } from '../../tests/support/server.mjs';

const [SEATS, SHORT_TICKS, DELAY_TICKS, TICK_MS] = [[0, 1, 2, 3], 1800, 3, 16.667];
const netcode = initSync({ module: readFileSync(join(root, 'sdk/src/match/generated/netcode_bg.wasm')) });
const arena = new WebAssembly.Module(readFileSync(join(root, `crates/arena/modules/${ARENA}.wasm`)));

const hex = (bytes) => Buffer.from(bytes).toString('hex');
const seed = (number) => new Uint8Array(32).fill(number);
const publicKey = async (number) => hex(await ed25519.getPublicKeyAsync(seed(number)));
const sortKeys = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;

const seats = await Promise.all(
  SEATS.map(async (seat) => ({ authenticated: false, key: await publicKey(seat), name: '', user: '' })),
);
const rules = arenaRules({ ticks: 20 * SHORT_TICKS, balls: 16 });
const body = {
  format: 1,
  issuer: await publicKey(9),
  match: '0'.repeat(32),
  rules,
  sealer: 0,
  seats,
  seed: hex(seed(7)),
  startMs: 0,
};
const signature = hex(
  await ed25519.signAsync(Buffer.from(`tickseal/1/header\n${body.match}\n${JSON.stringify(body, sortKeys)}`), seed(9)),
);

const games = SEATS.map(() => new WebAssembly.Instance(arena).exports);
const sessions = games.map((game, seat) => {
  const read = (len, start = game.buffer(len)) => new Uint8Array(game.memory.buffer, start, len);
  return new Session(
    JSON.stringify({ body, signature }),
    undefined,
    seed(seat),
    { ...game, read, write: (bytes) => read(bytes.length).set(bytes) },
    '{}',
  );
});

const inFlight = Array.from({ length: DELAY_TICKS }, () => []);
let tick = 0;

/** Plays on to `last`, and gives the microseconds that one player took for a tick. */
function playTo(last) {
  const [start, first] = [performance.now(), tick];
  while (tick < last) {
    const [now, sent] = [++tick * TICK_MS + 1, []];
    for (const [from, to, bytes] of inFlight.shift()) sessions[to].receive(from, bytes, now);
    sessions.forEach((session, seat) => {
      const command = new Uint8Array([(Math.floor(tick / 9) * (7 + 2 * seat)) % 23]);
      session.update(now, command, false, {
        send: (to, bytes) => to !== undefined && sent.push([seat, to, bytes.slice()]),
      });
    });
    inFlight.push(sent);
  }
  return ((performance.now() - start) * 1000) / (last - first) / SEATS.length;
}

function report(microseconds) {
  const [own, game] = [netcode.memory.buffer.byteLength / SEATS.length, games[1].memory.buffer.byteLength].map(
    (bytes) => (bytes / 1e6).toFixed(2),
  );
  const { confirmed } = JSON.parse(sessions[1].statistics(tick * TICK_MS));
  console.log(
    `${confirmed} ticks: ${microseconds.toFixed(0)} µs a tick; netcode ${own} MB, game ${game} MB; replay ${(sessions[1].replay().length / 1e6).toFixed(2)} MB`,
  );
}

// The first seconds go to V8's compiler.
playTo(300);
report(playTo(SHORT_TICKS));
playTo(9 * SHORT_TICKS);
report(playTo(10 * SHORT_TICKS));
