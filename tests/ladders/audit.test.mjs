// Ratings and `tickseal ladder audit`, on simulated matches.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { call, callAsOperator } from '../support/api.mjs';
import { newKey } from '../support/by-hand.mjs';
import { tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { checkManyMatches } from './many-matches.mjs';
import { assertRatings } from './openskill.mjs';
import { simulate, sqlOf } from './simulated.mjs';
import { assertAudit, history, standings, startLadders, strike, untilEntries } from './support.mjs';

const TICKS = 2;
const UNCAPPED = 'max_repeats = 1000';

/** A ladder that has rated `count` duels. */
async function startDuels(t, count) {
  const server = await startLadders(t, { duel: `size = 2\n${UNCAPPED}` }, TICKS);
  const { matches, book } = await simulate(server, sqlOf(server), 'duel', { count, players: 5 });
  book();
  await untilEntries(server, 'duel', count);
  return { server, matches, sql: sqlOf(server) };
}

test('matches count once each across kill -9, and the audit agrees until the database is changed', (t) =>
  checkManyMatches(t, { count: 30, players: 10 }));

test('teams, and up to 16 players for themselves, are rated as OpenSkill rates them', async (t) => {
  const ladders = {
    three: `size = 3\n${UNCAPPED}`,
    sixteen: `size = 16\n${UNCAPPED}`,
    teams: `size = 5\nteams = [[0, 2], [1, 3], [4]]\n${UNCAPPED}`,
  };
  const server = await startLadders(t, ladders, TICKS);
  for (const ladder of Object.keys(ladders)) {
    const { matches, book } = await simulate(server, sqlOf(server), ladder, { count: 12, players: 20 });
    book();
    await untilEntries(server, ladder, 12);
    await assertRatings(server, ladder, matches);
    await assertAudit(server, ladder, 0, /agrees \(entries: 13, matches: 12,/);
  }
});

test('the audit finds a change to any of the tables that a ladder rests on', async (t) => {
  const { server, sql } = await startDuels(t, 8);
  const { replay } = (await history(server, 'duel'))[3];
  const changes = [
    ['ladder_standings', "SET name = 'Mallory' WHERE user_id = 'user 1'", /the standings have .*Mallory/],
    ['ladder_standings', 'SET deviation = deviation + 1', /the standings have/],
    ['ladder_standings', 'SET sort_key = -sort_key', /the standings have/],
    ['ladder_ranks', 'SET counts = zeroblob(64)', /the standings have/],
    [
      'ladder_entries',
      "SET body = json_set(body, '$.changes[0].after.rating', 3000) WHERE number = 4",
      /4: it has the/,
    ],
    ['ladder_entries', "SET body = json_set(body, '$.players[0].leftAt', 1) WHERE number = 4", /4: it says/],
    ['ladder_entries', "SET body = json_set(body, '$.ladder.rules.options', '3') WHERE number = 1", /ladder's rules/],
    ['ladder_entries', 'SET number = 99 WHERE number = 4', /entry 4 is missing/],
    ['ladder_entries', 'SET struck_by = 5 WHERE number = 4', /falsely shown as struck out/],
    ['replays', `SET report = json_set(report, '$.result', '{}') WHERE id = '${replay}'`, /the server reports "{}"/],
  ];
  for (const [table, change, pattern] of changes) {
    sql(`CREATE TABLE saved AS SELECT * FROM ${table}`);
    sql(`UPDATE ${table} ${change}`);
    await assertAudit(server, 'duel', 1, pattern);
    for (const undo of [`DELETE FROM ${table}`, `INSERT INTO ${table} SELECT * FROM saved`, 'DROP TABLE saved']) {
      // Other tables refer to replays, and that change is the last.
      if (table !== 'replays') sql(undo);
    }
  }
});

test('strikes are the operator’s, are shown by the audit, and free a replay to be deleted', async (t) => {
  const { server, matches } = await startDuels(t, 8);
  const [{ match, replay }, reason] = [matches[0], 'a bot\u001b[2J'];
  const remove = () => callAsOperator(server, `replays/${replay}`, { method: 'DELETE' });
  const body = JSON.stringify({ match, reason });
  assert.equal((await call(server, 'ladders/duel/strikes', { method: 'POST', body })).status, 401);
  assert.equal((await remove()).status, 409);

  assert.equal((await strike(server, 'duel', { match, reason })).type, 'strike-match');
  assert.equal((await strike(server, 'duel', { match, reason })).status, 409);
  await assertAudit(server, 'duel', 0, new RegExp(`^entry 10 strikes out the match ${match}: "a bot\\\\u\\{1b}`));
  assert.equal((await remove()).status, 204);
  await assertAudit(server, 'duel', 0, /^entry \d+ is struck out, and its replay has been deleted\n/);

  assert.equal((await strike(server, 'duel', { user: 'user 2', reason: 'cheats' })).type, 'strike-player');
  assert.ok((await standings(server, 'duel')).every(({ user }) => user !== 'user 2'));
  await assertAudit(server, 'duel', 0, /^entry 11 strikes out the player "user 2": "cheats"$/m);
});

test('the audit names revoked keys, trusts only the keys that it is given, and exits with 2 if it cannot read', async (t) => {
  const { server } = await startDuels(t, 2);
  const [{ key }] = (await call(server, 'keys')).keys;
  await assertAudit(server, 'duel', 0, /agrees/, '--trust', key);
  await assertAudit(server, 'duel', 1, /entry 2: its replay \w+ is untrusted/, '--trust', newKey().key);
  await assertAudit(server, 'blitz', 2, /no such ladder/);
  await assertAudit({ url: 'game.example' }, 'duel', 2, /is not a URL/);

  assert.equal(tickseal(['keys', 'revoke', key, '--data-dir', server.dataDir]).status, 0);
  await until('the revocation', async () => (await call(server, 'keys')).revoked.length > 0);
  await assertAudit(server, 'duel', 0, /^matches signed with a key that has since been revoked: 2\n/);
  await server.stop();
  await assertAudit(server, 'duel', 2, /cannot read http/);
});
