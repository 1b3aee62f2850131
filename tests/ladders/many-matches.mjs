// The check of a long history, which tests/slow runs with many more matches.

import { assertRatings } from './openskill.mjs';
import { simulate, sqlOf } from './simulated.mjs';
import { assertAudit, standings, startLadders, untilEntries } from './support.mjs';

/** Rates `count` duels across three crashes. The audit must agree, and then find a changed rating and a changed result. */
export async function checkManyMatches(t, { count, players }) {
  const server = await startLadders(t, { duel: `size = 2\nmax_repeats = ${count}` }, 2);
  const sql = sqlOf(server);
  const { matches, book } = await simulate(server, sql, 'duel', { count, players });
  book();
  for (const rated of [1, count / 5, (2 * count) / 5]) {
    await untilEntries(server, 'duel', rated);
    await server.crash();
  }
  await untilEntries(server, 'duel', count);
  await assertRatings(server, 'duel', matches);
  const listed = await standings(server, 'duel');
  const counts = `entries: ${count + 1}, matches: ${count}, no-shows: 0, standings: ${listed.length}`;
  await assertAudit(server, 'duel', 0, new RegExp(`^duel agrees \\(${counts}\\)\n$`));

  const { user } = listed.at(-1);
  sql(`UPDATE ladder_standings SET rating = rating + 1 WHERE user_id = '${user}'`);
  await assertAudit(server, 'duel', 1, new RegExp(`^duel disagrees: the standings have .*"${user}"`));
  sql(`UPDATE ladder_entries SET body = json_set(body, '$.result', '{"scores":[9,0]}') WHERE number = 20`);
  await assertAudit(server, 'duel', 1, /^duel disagrees: entry 20: it says .*9,0.* its replay says/);
}
