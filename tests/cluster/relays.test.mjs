// Nodes that only relay, and the list of relays.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { certificate, tlsPort, uclient } from '../relay/peers.mjs';
import { launchChromium } from '../support/browser.mjs';
import { startCluster } from '../support/cluster.mjs';
import { asOperator, metrics } from '../support/operator.mjs';
import { startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { endings, play } from './pages.mjs';
import { getJson, readiness } from './support.mjs';

const SECRET = ['--turn-secret', 'the secret of all relays'];

test('a relay says what it lacks', () => {
  const serve = (...args) =>
    tickseal(['serve', '--role', 'relay', '--http-port', '0', '--turn-port', '0', '--data-dir', tempDir(), ...args])
      .stderr;
  assert.match(serve(), /needs --public-ip or --domain/);
  assert.match(serve('--public-ip', '127.0.0.1'), /needs --turn-secret/);
  assert.match(serve('--public-ip', '127.0.0.1', ...SECRET), /needs --redis-url/);
  assert.match(serve('--region', 'a b'), /letters, digits/);
});

test('relays without a database', { timeout: 240_000 }, async (t) => {
  const {
    postgres,
    redis,
    nodes: [node],
  } = await startCluster(t, { nodes: 1, args: [...SECRET, '--monthly-traffic', '1GB'] });
  const startRelay = (ip, region, args = SECRET) =>
    startServer(t, {
      args: [
        '--role',
        'relay',
        '--redis-url',
        redis.url,
        '--listen',
        ip,
        '--public-ip',
        ip,
        '--region',
        region,
        '--drain-timeout',
        '1h',
        ...args,
      ],
    });
  const [eu, us] = await Promise.all([
    startRelay('127.0.0.2', 'eu', [...SECRET, ...certificate('eu.example').args]),
    startRelay('127.0.0.3', 'us'),
    startRelay('127.0.0.4', 'eu', ['--turn-secret', 'another']),
  ]);
  const listed = async (query = '') =>
    (await getJson(node, `/v1/ice${query}`)).iceServers[0].urls
      .map((url) => url.split(':')[1])
      .sort()
      .join();
  const admin = async () => (await asOperator(node, '/v1/admin')).json();

  await t.test('are listed by region, unless they have another secret', async () => {
    await until(
      'every node',
      async () => (await admin()).cluster.nodes.filter(({ relay, figures }) => relay && figures).length === 4,
    );
    const all = '127.0.0.1,127.0.0.2,127.0.0.3';
    assert.deepEqual(await Promise.all(['', '?region=EU', '?region=us', '?region=mars', '?region=%00'].map(listed)), [
      all,
      '127.0.0.2',
      '127.0.0.3',
      all,
      all,
    ]);
    const { urls } = (await getJson(node, '/v1/ice?region=eu')).iceServers[1];
    assert.deepEqual(urls, [
      ...['udp', 'tcp'].map((way) => `turn:127.0.0.2:${eu.turnPort}?transport=${way}`),
      `turns:eu.example:${tlsPort(eu)}?transport=tcp`,
    ]);
    const shown = (await admin()).cluster.nodes.map(({ role, relay }) => `${role} ${relay.region} ${relay.hasSecret}`);
    assert.deepEqual(shown.sort(), ['all null true', 'relay eu false', 'relay eu true', 'relay us true']);
  });

  await t.test('carry a match between them, which one that drains waits for, and count each byte once', async (t) => {
    const meshOptions = ['eu', 'us'].map((region) => ({ region, relayOnly: true }));
    const { pages } = await play(t, await launchChromium(t), [node, node], { mode: 'mesh', ticks: 120, meshOptions });
    const stopped = us.stop();
    await until('it to be left out', async () => (await listed('?region=us')) === '127.0.0.1,127.0.0.2');
    assert.equal(await readiness(us), 'this node is draining');
    assert.deepEqual(await endings(pages), ['closed, verified', 'closed, verified']);
    for (const relay of [eu, us])
      assert.ok((await metrics(relay))['tickseal_relay_sent_bytes_total{to="peer"}'] > 5000);

    for (const page of pages) await page.evaluate(() => globalThis.mesh.close());
    assert.deepEqual([await stopped, await eu.stop('SIGINT')], [0, 0]);
    const sent = [eu, us].flatMap((relay) =>
      relay
        .output()
        .trim()
        .split('\n')
        .findLast((line) => line.includes('since its start'))
        .match(/(?<=bytes_to_\w+=)\d+/g),
    );
    assert.equal(
      (await admin()).month.bytes,
      sent.reduce((sum, bytes) => sum + Number(bytes), 0),
    );
    assert.equal(await listed('?region=eu'), '127.0.0.1');
  });

  await t.test('refuse allocations once the shared budget is spent', async () => {
    const relay = await startRelay('127.0.0.5', 'eu');
    postgres.sql('UPDATE relay_traffic SET bytes = 1000000000');
    await until('it to be told', () => relay.output().includes('--monthly-traffic is spent'));
    const { username, credential } = (await getJson(node, '/v1/ice')).iceServers[1];
    assert.match((await uclient(['-y', '-u', username, '-w', credential], relay.turnPort, '127.0.0.5')).stdout, /486/);
  });
});
