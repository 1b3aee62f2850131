// One ladder on two nodes.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { untilReady } from '../cluster/support.mjs';
import { startCluster } from '../support/cluster.mjs';
import { addGame } from '../support/games.mjs';
import { tempDir } from '../support/server.mjs';
import { assertRatings } from './openskill.mjs';
import { simulate } from './simulated.mjs';
import { assertAudit, history, ladderFlags, playRanked, standings, TALLY, untilEntries } from './support.mjs';

test('a ladder on two nodes', { timeout: 300_000 }, async (t) => {
  const { postgres, startNode } = await startCluster(t, { nodes: 0 });
  addGame(tempDir(), TALLY, '--database-url', postgres.url);
  const args = ladderFlags({ many: 'size = 2\nmax_repeats = 1000', duel: 'size = 2\ndeadline_ms = 4000' }, 30);
  const [one, other] = await Promise.all([startNode({ args }), startNode({ args })]);
  await untilReady([one, other]);

  await t.test('players on different nodes meet, and are rated', async (t) => {
    const [winner, loser] = [playRanked(t, one, 'duel', 200), playRanked(t, other, 'duel', 0)];
    await untilEntries(one, 'duel', 1);
    assert.equal((await history(one, 'duel'))[1].note, undefined);
    const listed = (await standings(other, 'duel')).map(({ user, rating }) => [user, Math.round(rating)]);
    assert.deepEqual(listed, [
      [winner.user, 1658],
      [loser.user, 1342],
    ]);
  });

  await t.test('each match counts once, also if a node is killed', async () => {
    const { matches, book } = await simulate(one, postgres.sql, 'many', { count: 60, players: 6 });
    book();
    await untilEntries(other, 'many', 10);
    await one.stop('SIGKILL');
    await untilEntries(other, 'many', 60);
    await assertRatings(other, 'many', matches);
    await assertAudit(other, 'many', 0, /entries: 61, matches: 60,/);
  });
});
