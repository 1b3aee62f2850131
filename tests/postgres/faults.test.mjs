// Nodes that die or stand still, and a PostgreSQL that goes away.

import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { logged } from '../deploy/outside.mjs';
import { api, readItem, writeItem } from '../hub/support/clients.mjs';
import { turnServer, uclient } from '../relay/peers.mjs';
import { call, judged, upload, verdictOf } from '../support/api.mjs';
import { checkByHand } from '../support/by-hand.mjs';
import { metrics } from '../support/operator.mjs';
import { PASSWORD, startPostgres } from '../support/postgres.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { newCluster, scriptMatch, startBackend } from './nodes.mjs';

const steady = await startPostgres({ after });

/** A node that holds a replay's lease and its row's lock, in the middle of recording its verdict. */
async function caughtJudging(t, { sql, lock, startNode }) {
  const node = await startNode();
  const replay = (await scriptMatch(t, node)).replay();
  const unlock = await lock('replay_players');
  const answer = upload(node, replay).catch(() => {});
  await until('the verdict to wait', () =>
    sql("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"),
  );
  return { node, id: checkByHand(replay).id, answer, unlock };
}

describe('faults', { concurrency: true, timeout: 240_000 }, () => {
  test('a verifier takes over from a node that is paused, which adds nothing when it comes back', async (t) => {
    const backend = await startBackend(t);
    const cluster = await newCluster(t, steady, backend.args);
    const { node, id, answer, unlock } = await caughtJudging(t, cluster);
    process.kill(node.pid, 'SIGSTOP');
    unlock();
    const verifier = await cluster.startVerifier();
    await logged(verifier, new RegExp(`replay ${id} is agreed`));
    process.kill(node.pid, 'SIGCONT');
    await answer;

    // The verifier was told of no webhook.
    await until(
      'the webhook',
      () => backend.heard.length > 0 && cluster.sql('SELECT COUNT(*) FROM deliveries') === '0',
    );
    assert.deepEqual(
      backend.heard.map(({ id, settles, attestation }) => [id, settles, attestation]),
      [[id, true, 'countersigned']],
    );
    const counts = await Promise.all([node, verifier].map(metrics));
    assert.deepEqual(
      counts.map((count) => count.tickseal_verifications_total),
      [0, 1],
    );
    const statuses = ['health-check', 'v1/ready', 'v1/ice', 'deepstream', 'metrics'].map(
      async (path) => (await fetch(`${verifier.url}/${path}`)).status,
    );
    assert.deepEqual(await Promise.all(statuses), [200, 200, 404, 404, 401]);
    assert.deepEqual(await call(verifier, 'ready'), { status: 200, ready: true });
    assert.equal(await verifier.stop(), 0);
  });

  test('a replay of a newer format waits for a newer node, and holds up no other', async (t) => {
    const { sql, startNode } = await newCluster(t, steady);
    const node = await startNode();
    const log = gzipSync('{"log":{"format":99}}\n').toString('hex');
    sql(`INSERT INTO replays (id, match_id, uploaded_at, size, is_own, is_guest) VALUES ('newer', '', 0, 1, true, false);
         INSERT INTO replay_logs VALUES ('newer', '\\x${log}')`);
    await logged(node, /replay newer is left to a newer node: .*format 99/);
    assert.equal((await judged(node, (await scriptMatch(t, node)).replay())).verdict, 'agreed');
    assert.equal(sql("SELECT report IS NULL FROM replays WHERE id = 'newer'"), 't');
  });

  test('the webhook of a node that is killed goes to another', async (t) => {
    const backend = await startBackend(t);
    const { startNode } = await newCluster(t, steady, backend.args);
    const first = await startNode();
    backend.isMute = true;
    const { id } = await upload(first, (await scriptMatch(t, first)).replay());
    await until('the first try', () => backend.heard.length > 0);
    await first.stop('SIGKILL');
    Object.assign(backend, { isMute: false, heard: [] });
    await startNode();
    assert.equal((await until('the second try', () => backend.heard[0])).id, id);
  });

  test('no accepted upload is lost when nodes are killed and PostgreSQL crashes', async (t) => {
    const postgres = await startPostgres(t);
    const { sql, startNode } = await newCluster(t, postgres, ['--no-rate-limits']);
    const nodes = await Promise.all([startNode(), startNode()]);
    const { replay } = await scriptMatch(t, nodes[0]);
    const [accepted, statuses] = [[], new Set()];
    let [count, isOver] = [0, false];
    const uploaders = Array.from({ length: 6 }, async (_, index) => {
      while (!isOver) {
        const answer = await upload(nodes[index % 2], replay(count++)).catch(() =>
          until('a pause', () => nodes[index % 2].isDead !== true || isOver).then(() => ({ status: 503 })),
        );
        statuses.add(answer.status);
        if (answer.status === 200) accepted.push(answer.id);
      }
    });
    t.after(() => (isOver = true));
    const progress = (goal = accepted.length + 12) => until('more uploads', () => accepted.length >= goal);
    for (let round = 0; round < Number(process.env.KILLS ?? 1); round++) {
      await progress();
      const victim = Object.assign(nodes[round % 2], { isDead: true });
      await victim.stop('SIGKILL');
      nodes[round % 2] = await startNode();
      await progress();
      await postgres.restart({ crash: true });
    }
    await progress();
    isOver = true;
    await Promise.all(uploaders);
    assert.deepEqual(
      [...statuses].filter((status) => status !== 503),
      [200],
    );
    for (const id of accepted) assert.equal((await verdictOf(nodes[0], id)).verdict, 'agreed');
    assert.equal(
      sql('SELECT COUNT(*) FILTER (WHERE settles), SUM(size + 4096) = (SELECT bytes FROM replay_usage) FROM replays'),
      '1|t',
    );
    t.diagnostic(`${accepted.length} of ${count} uploads were accepted`);
  });

  for (const [what, leave, comeBack] of [
    ['is stopped', 'stop', 'start'],
    ['hangs', 'freeze', 'thaw'],
  ]) {
    test(`while PostgreSQL ${what}, the relay goes on and writes are refused, and then all is well again`, async (t) => {
      const postgres = await startPostgres(t);
      const node = await startServer(t, { args: ['--database-url', postgres.url] });
      const { replay } = await scriptMatch(t, node);
      assert.equal((await api(node, writeItem('kept', { a: 1 })))[0].success, true);
      await postgres[leave]();

      const { username, credential } = await turnServer(node);
      const [refusal, [write], relayed] = await Promise.all([
        upload(node, replay()),
        api(node, writeItem('refused', { a: 1 })),
        uclient(['-y', '-u', username, '-w', credential], node.turnPort),
      ]);
      assert.deepEqual(refusal, { status: 503, error: "the server's database failed: try again later" });
      assert.equal(write.success, false);
      assert.ok(relayed.sent > 0 && relayed.received === relayed.sent);
      assert.equal((await call(node, 'keys')).status, 200);
      assert.equal((await metrics(node)).tickseal_storage_failing, 1);

      await postgres[comeBack]();
      await logged(node, /what needs the database is refused[^]*PostgreSQL is back/);
      await until('an upload', async () => (await upload(node, replay())).status === 200);
      assert.equal((await judged(node, replay())).settles, true);
      await until('a write', async () => (await api(node, writeItem('later', { a: 2 })))[0].success);
      assert.deepEqual((await api(node, readItem('kept')))[0].data, { a: 1 });
      await until('the traffic to be counted', () => Number(postgres.sql('SELECT bytes FROM relay_traffic')) > 0);
      assert.ok(!node.output().includes(PASSWORD));
    });
  }
});
