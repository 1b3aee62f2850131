// What nodes on one PostgreSQL have in common.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { execFileSync } from 'node:child_process';
import { startPebble } from '../deploy/authority.mjs';
import { curl, logged } from '../deploy/outside.mjs';
import { turnServer, uclient } from '../relay/peers.mjs';
import { call, callAsOperator, judged, upload, verdictOf } from '../support/api.mjs';
import { SNAKES, hashOf, plainLog } from '../support/games.mjs';
import { metrics, operatorToken } from '../support/operator.mjs';
import { startPostgres } from '../support/postgres.mjs';
import { tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { newCluster, scriptMatch, startBackend } from './nodes.mjs';

const postgres = await startPostgres({ after });

describe('nodes on one PostgreSQL', { concurrency: true, timeout: 180_000 }, () => {
  test('start together, and have the same keys, token, TURN secret, games and budget', async (t) => {
    const { url, startNode } = await newCluster(t, postgres, ['--monthly-traffic', '1kB']);
    const dataDir = tempDir();
    writeFileSync(join(dataDir, 'operator-token'), 'of-an-earlier-server');
    const [a, b] = await Promise.all([startNode(), startNode({ dataDir })]);
    assert.equal(operatorToken(a), operatorToken(b));
    assert.equal(readFileSync(join(dataDir, 'operator-token.old'), 'utf8'), 'of-an-earlier-server');
    assert.deepEqual(await call(a, 'keys'), await call(b, 'keys'));

    // Until a node has seen the new key, it must still know that key's matches for its own.
    const [newKey] = tickseal(['keys', 'rotate', '--database-url', url]).stdout.split(' ');
    const match = await until('the new key to sign', async () =>
      [await scriptMatch(t, a)].find(({ header }) => header.body.issuer === newKey),
    );
    assert.equal((await judged(b, match.replay())).attestation, 'countersigned');

    const early = await judged(b, plainLog({ module: hashOf(SNAKES), ticks: 5 }), callAsOperator);
    assert.equal(early.verdict, 'inconclusive');
    assert.equal(
      tickseal(['game', 'add', SNAKES], { env: { TICKSEAL_DATABASE_URL: url } }).stdout.trim(),
      hashOf(SNAKES),
    );
    await until('a second verdict', async () => (await verdictOf(a, early.id)).verdict !== 'inconclusive');

    const { username, credential } = await turnServer(a);
    const relay = (node) => uclient(['-y', '-u', username, '-w', credential], node.turnPort);
    assert.ok((await relay(b)).received > 0);
    await logged(a, /budget of 1\.0 kB .* is spent/);
    assert.match((await relay(a)).stdout, /error 486/);
  });

  test('judge racing replays once each, settle the match once, and keep to one quota', async (t) => {
    const backend = await startBackend(t);
    const { sql, startNode } = await newCluster(t, postgres, [...backend.args, '--max-replay-storage', '1']);
    const nodes = await Promise.all([startNode(), startNode()]);
    const { id, replay } = await scriptMatch(t, nodes[0]);
    const uploads = await Promise.all(
      Array.from({ length: 16 }, (_, index) => upload(nodes[index % 2], replay(index >> 1))),
    );
    const ids = [...new Set(uploads.map(({ id }) => id))].sort();
    assert.equal(ids.length, 8);
    await until('the webhook', () => backend.heard.length >= 8 && sql('SELECT COUNT(*) FROM deliveries') === '0');
    assert.deepEqual(backend.heard.map(({ id }) => id).sort(), ids);
    assert.equal(backend.heard.filter(({ settles }) => settles).length, 1);
    assert.equal((await call(nodes[1], `matches/${id}`)).result, '{"winner":0}');
    const [one, other] = await Promise.all(nodes.map(metrics));
    assert.equal(one.tickseal_verifications_total + other.tickseal_verifications_total, 8);

    // Up to 32 are kept as the match's, and the rest share the guests' quarter.
    const more = await Promise.all(
      Array.from({ length: 100 }, (_, index) => upload(nodes[index % 2], replay(8 + index))),
    );
    assert.deepEqual([...new Set(more.map(({ status }) => status))].sort(), [200, 507]);
    const [kept, guestBytes, smallest] = sql(
      'SELECT COUNT(*) FILTER (WHERE NOT is_guest), SUM(size + 4096) FILTER (WHERE is_guest), MAX(size + 4096) FROM replays',
    )
      .split('|')
      .map(Number);
    assert.ok(kept <= 32 && guestBytes <= 1 << 18 && guestBytes + smallest > 1 << 18, `${kept} ${guestBytes}`);
    assert.equal((await metrics(nodes[0])).tickseal_replay_bytes, Number(sql('SELECT SUM(size + 4096) FROM replays')));
  });

  test('order one certificate, which any of them can prove the name for', async (t) => {
    const { startNode } = await newCluster(t, postgres, ['--domain', 'game.test', '--https-port', '443']);
    const hosts = join(tempDir(), 'hosts');
    writeFileSync(hosts, '127.0.0.3 game.test\n');
    const prefix = ['unshare', '--mount', 'sh', '-c', `mount --bind ${hosts} /etc/hosts && exec "$@"`, 'sh'];
    const machine = { prefix, sh: (script) => execFileSync('sh', ['-ec', script]) };
    const pebble = await startPebble(t, machine, '127.0.0.4');
    const start = (ip) => startNode({ prefix, env: pebble.env, args: ['--listen', ip, '--public-ip', ip] });
    const orderer = await start('127.0.0.2');
    await logged(orderer, /ordering a certificate/);
    const other = await start('127.0.0.3');
    await logged(orderer, /got a certificate/);
    const keysAt = (ip) =>
      curl(machine, '--cacert', pebble.root, '--connect-to', `::${ip}:`, 'https://game.test/v1/keys');
    await until('the other node to have it', () => keysAt('127.0.0.3'));
    const later = await start('127.0.0.5');
    assert.equal(await keysAt('127.0.0.5'), await keysAt('127.0.0.2'));
    assert.doesNotMatch(other.output() + later.output(), /ordering/);
    assert.equal(pebble.issued(), 1);
  });
});
