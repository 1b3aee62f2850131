// Each mode on each topology, from the room to the verdict.

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { getJson, verdicts } from '../cluster/support.mjs';
import { startBackend } from '../postgres/nodes.mjs';
import { checkByHand } from '../support/by-hand.mjs';
import { skewed } from '../support/clock.mjs';
import { startCluster } from '../support/cluster.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { endings, playInNode } from './node-player.mjs';

const TICKS = 120;

/** Plays all modes at once, with one player on each of the two `servers`. */
function playEachMode(t, servers, backend) {
  const play = (mode) => async (t) => {
    const { rooms, matches, id } = await playInNode(t, servers, mode, TICKS);
    assert.deepEqual(await endings(matches), ['closed, verified', 'closed, verified']);
    for (const server of servers) assert.deepEqual(await verdicts(server, id), [['verified', TICKS]]);
    // PostgreSQL's clock is this machine's, whatever a node's own says.
    for (const room of rooms) assert.ok(Math.abs(room.now() - Date.now()) < 5000);

    const heard = () => backend.heard.filter(({ match }) => match === id);
    const [verdict, ...others] = await until('the webhook', () => heard().length > 0 && heard());
    assert.deepEqual(
      [verdict.mode, verdict.attestation, verdict.settles, others],
      [mode, mode === 'mesh' ? 'countersigned' : 'witnessed', true, []],
    );
    const replay = await (await fetch(`${servers[1].url}/v1/replays/${verdict.id}/log`)).text();
    assert.deepEqual(checkByHand(replay), { id: verdict.id, result: (await matches[0].ended).result });
  };
  return Promise.all(['mesh', 'refereed', 'hosted'].map((mode) => t.test(`a ${mode} match is verified`, play(mode))));
}

describe('topologies', { concurrency: true, timeout: 180_000 }, () => {
  test('SQLite', { concurrency: true }, async (t) => {
    const backend = await startBackend(t);
    const server = await startServer(t, { args: backend.args });
    await playEachMode(t, [server, server], backend);
  });

  test('PostgreSQL alone', { concurrency: true }, async (t) => {
    const [backend, postgres] = await Promise.all([startBackend(t), startPostgres(t)]);
    const server = await startServer(t, { args: ['--database-url', postgres.url, ...backend.args] });
    await playEachMode(t, [server, server], backend);
  });

  test('a cluster, with the players on two nodes whose clocks differ', { concurrency: true }, async (t) => {
    const backend = await startBackend(t);
    const { postgres, startNode } = await startCluster(t, { nodes: 0, args: backend.args });
    const nodes = await Promise.all([startNode({ env: skewed(25) }), startNode({ env: skewed(-40) })]);
    await Promise.all([
      playEachMode(t, nodes, backend),
      t.test('a node that does not know that it has lost a match shows no ending', async (t) => {
        const { matches, id } = await playInNode(t, nodes, 'hosted', 240);
        postgres.sql(`UPDATE match_leases SET lease = -1, since = 'epoch' WHERE match_id = '${id}'`);
        await until('another node to end it', async () => !(await getJson(nodes[0], `/v1/matches/${id}`)).live);
        assert.deepEqual(await endings(matches), ['sealer-lost, incomplete', 'sealer-lost, incomplete']);
        assert.equal((await verdicts(nodes[1], id)).length, 1);
      }),
    ]);
  });
});
