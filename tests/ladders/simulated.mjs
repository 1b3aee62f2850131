// Matches in numbers that could not be played in real time. The test signs them with its own server's key, uploads
// them, and books them in the database as the queue would have.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { callAsOperator, upload, verdictOf } from '../support/api.mjs';
import { keyFrom, newKey, playByHand, signed } from '../support/by-hand.mjs';
import { moduleEngine } from '../support/by-hand/game.mjs';
import { sha256 } from '../support/by-hand/values.mjs';
import { summary, TALLY } from './support.mjs';

const UPLOADS_AT_ONCE = 8;
const [engine, seatKey] = [moduleEngine(readFileSync(TALLY)), newKey()];

/** A function that runs one statement on a single server's database, and gives the first column of its rows. */
export function sqlOf({ dataDir }) {
  const script = `import sqlite3, sys
with sqlite3.connect(sys.argv[1], timeout=60) as db:
    for row in db.execute(sys.stdin.read()): print(row[0])`;
  return (input) =>
    execFileSync('python3', ['-c', script, join(dataDir, 'tickseal.db')], { input, encoding: 'utf8' }).trim();
}

/** Plays `header` with the same `points` for a seat in each tick. */
export const replayOf = (header, referee, points) =>
  playByHand(
    header,
    points.map(() => seatKey),
    { referee, engine, attest: () => null, input: (seat) => points[seat].toString(16).padStart(2, '0') },
  );

/**
 * Stores `count` verified matches among `players` users, and gives each one's `match`, `replay`, `users` and `points`.
 * They are the same each time, and about one duel in four is a draw. None counts until `book` is called.
 */
export async function simulate(server, sql, ladder, { count, players }) {
  const { rules, size } = await summary(server, ladder);
  const issuer = keyFrom(Buffer.from(sql('SELECT seed FROM signing_keys'), 'hex'));
  const startMs = Date.now();
  const matches = Array.from({ length: count }, (_, index) => {
    const random = sha256(`${ladder} ${index}`);
    const pool = Array.from({ length: players }, (_, number) => `user ${number}`);
    const users = Array.from({ length: size }, (_, seat) => pool.splice(random[seat] % pool.length, 1)[0]);
    return { match: random.toString('hex', 0, 16), users, points: users.map((_, seat) => random[16 + seat] % 4) };
  });

  async function store(each) {
    const { match, users, points } = each;
    const player = { authenticated: true, key: seatKey.key, metadata: 'null' };
    const seats = users.map((user, seat) => ({ ...player, id: seat, name: user.toUpperCase(), seat, user }));
    const header = {
      ...{ format: 2, issuer: issuer.key, match, rules, sealer: null, seed: match.repeat(2), startMs },
      ...{ size, seats, bundle: null, joinInProgress: false, watchDelayMs: null },
    };
    const log = replayOf(signed('header', match, header, issuer), issuer, points);
    let report = await upload(server, log, callAsOperator);
    if (report.verdict === 'pending') report = await verdictOf(server, report.id);
    assert.ok(report.rankable && report.settles, JSON.stringify(report));
    each.replay = report.id;
  }
  const waiting = matches.values();
  await Promise.all(
    Array.from({ length: UPLOADS_AT_ONCE }, async () => {
      for (const each of waiting) await store(each);
    }),
  );

  const body = JSON.stringify({ definition: 1, day: new Date(startMs).toISOString().slice(0, 10), players: [] });
  const rows = matches.map(({ match }) => `('${match}', '${ladder}', ${startMs}, '${body}')`);
  const book = () => sql(`INSERT INTO ladder_bookings (match_id, ladder, booked_at, body) VALUES ${rows.join()}`);
  return { matches, book };
}
