// One hub over several nodes, while nothing fails. scenarios.test.mjs has more.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { skewed } from '../support/clock.mjs';
import { startCluster } from '../support/cluster.mjs';
import { freePort } from '../support/ports.mjs';
import { startRedis } from '../support/redis.mjs';
import { tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, logIn, readItem, writeItem } from './support/clients.mjs';
import { enter } from './support/matchbox.mjs';
import { Wire, decode } from './support/wire.mjs';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

test('three nodes', { timeout: 180_000 }, async (t) => {
  const args = ['--no-rate-limits', '--record-lifetime', 'brief/*=1s', '--rpc-requestor', 'name'];
  const { nodes, redis, postgres, startNode } = await startCluster(t, { nodes: 3, args });
  const [a, b, c] = nodes;

  await t.test('a node subscribes to what its clients hold, and to nothing else', async () => {
    const hearers = () =>
      ['event/e', 'record/r', 'user/ann', 'users'].map((name) =>
        Number(redis.command('pubsub', 'numsub', `tickseal:0:hub/${name}`).split('\n')[1]),
      );
    const wires = await times(2, () => Wire.logIn(a));
    for (const wire of wires) {
      await wire.subscribe('e');
      await wire.openRecord('r');
      await wire.ask('PRESENCE.SUBSCRIBE', { names: ['ann'], correlationId: '0' }, 'PRESENCE.SUBSCRIBE');
    }
    await api(b, writeItem('r', { a: 1 }), { topic: 'event', action: 'emit', eventName: 'e' });
    for (const wire of wires) await wire.expect('RECORD.UPDATE').then(() => wire.expect('EVENT.EMIT'));
    assert.deepEqual(hearers(), [1, 1, 1, 0]);
    for (const wire of wires) wire.socket.close();
    await until('the subscriptions to end', () => hearers().every((count) => count === 0));
  });

  await t.test('of writes that race for a version, or to create a record, exactly one wins', async () => {
    for (let round = 0; round < 40; round++) {
      const [name, version] = [`race/${round >> 2}`, (round & 3) + 1];
      const results = (await times(6, (by) => api(nodes[by % 3], writeItem(name, { by }, { version })))).flat();
      const winner = { by: results.findIndex(({ success }) => success) };
      const losers = results.filter(({ success }) => !success);
      assert.deepEqual(
        losers.map((loser) => [loser.currentVersion, loser.currentData]),
        Array(5).fill([version, winner]),
      );
      assert.deepEqual(await api(nodes[round % 3], readItem(name)), [{ success: true, data: winner, version }]);
    }
  });

  await t.test('subscribers on every node see one order of versions', async () => {
    const histories = await times(3, async (n) => {
      const wire = await Wire.logIn(nodes[n]);
      await wire.openRecord('order');
      const history = [];
      wire.onMessage = (bytes) => history.push(decode(bytes));
      return history;
    });
    await times(6, async (by) => {
      for (let n = 0; n < 40; n++) assert.ok((await api(nodes[by % 3], writeItem('order', { by, n })))[0].success);
    });
    await until('the last version', () => histories.every((history) => history.at(-1)?.version === 240));
    const values = new Map(histories.flat().map(({ version, data }) => [version, data]));
    assert.equal(new Set(values.values()).size, 240);
    for (const history of histories) {
      assert.ok(
        history.every(
          ({ version, data }, place) => data === values.get(version) && version > (history[place - 1]?.version ?? 0),
        ),
      );
    }
  });

  await t.test('a burst of writes arrives whole, and before the event that follows it', async () => {
    const [writer, reader] = [await Wire.logIn(a), await Wire.logIn(b)];
    await reader.subscribe('burst');
    await reader.openRecord('burst');
    for (let version = 1; version <= 1500; version++)
      writer.send('RECORD.PATCH', { name: 'burst', version, path: 'n', data: `${version}` });
    writer.send('EVENT.EMIT', { name: 'burst' });
    for (let version = 1; version <= 1500; version++)
      assert.equal((await reader.expect('RECORD.PATCH')).version, version);
    await reader.expect('EVENT.EMIT');
  });

  await t.test('a notify, a new record of the same name and an expiry reach other nodes', async () => {
    const wire = await Wire.logIn(b);
    await wire.openRecord('outside');
    postgres.sql(`UPDATE records SET data = '[1]', version = 1 WHERE name = 'outside'`);
    await api(a, { topic: 'record', action: 'notify', recordNames: ['outside'] });
    assert.equal((await wire.expect('RECORD.UPDATE')).data, '[1]');
    await api(a, { topic: 'record', action: 'delete', recordName: 'outside' }, writeItem('outside', [2]));
    await wire.expect('RECORD.DELETED');
    assert.equal((await wire.openRecord('outside')).data, '[2]');

    const wires = await times(3, (n) => Wire.logIn(nodes[n]));
    for (const wire of wires)
      await wire.ask('RECORD.SUBSCRIBE', { names: ['brief/1'], correlationId: '0' }, 'RECORD.SUBSCRIBE');
    await api(a, writeItem('brief/1', {}));
    for (const wire of wires)
      await until('the expiry', async () => decode(await wire.nextBytes()).kind === 'RECORD.DELETED');
  });

  await t.test('a node whose clock is ahead expires no record early', async (t) => {
    const cluster = await startCluster(t, {
      nodes: 0,
      args: ['--record-lifetime', 'long/*=1h', '--record-lifetime', 'short/*=1s'],
    });
    const [slow] = await Promise.all([
      cluster.startNode({ env: skewed(-7200) }),
      cluster.startNode({ env: skewed(7200) }),
    ]);
    await api(slow, writeItem('long/1', {}), writeItem('short/1', {}));
    const names = () => cluster.postgres.sql('SELECT name FROM records');
    await until('the short life to end', () => !names().includes('short'));
    assert.equal(names(), 'long/1');
  });

  await t.test('subscribers follow a database that has gone back in time', async () => {
    const wire = await Wire.logIn(b);
    await api(a, writeItem('past', { n: 1 }), writeItem('past', { n: 2 }), writeItem('past', { n: 3 }));
    await wire.openRecord('past');
    postgres.sql(`UPDATE records SET data = '{"n":1}', version = 1 WHERE name = 'past'`);
    await api(a, writeItem('past', { n: 'again' }));
    const { version, data } = await wire.expect('RECORD.UPDATE');
    assert.deepEqual([version, data], [2, '{"n":"again"}']);
  });

  await t.test('the HTTP API reaches the providers and users of other nodes', async () => {
    const name = 'zoë "\\/\u{1F3B2}';
    const provider = await Wire.logIn(c, { username: name });
    await provider.ask('RPC.PROVIDE', { names: [name], correlationId: '0' }, 'RPC.PROVIDE');
    const results = api(
      a,
      { topic: 'rpc', action: 'make', rpcName: name, data: 1 },
      { topic: 'presence', action: 'query', names: [name, 'nobody'] },
    );
    const { correlationId, requestorName, data } = await provider.expect('RPC.REQUEST');
    assert.deepEqual([requestorName, data], ['open', '1']);
    provider.send('RPC.RESPONSE', { name, correlationId, data: '2' });
    assert.deepEqual(await results, [
      { success: true, data: 2 },
      { success: true, users: { [name]: true, nobody: false } },
    ]);
    const everyone = await times(20, () => api(b, { topic: 'presence', action: 'query' }));
    assert.ok(everyone.every(([{ users }]) => users.includes(name)));
  });

  await t.test('a name has one provider, wherever its subscribers and listeners are', async (t) => {
    const providing = [];
    const listeners = await times(2, async (n) => {
      const client = await logIn(t, nodes[n]);
      client.record.listen('^feed/', (name, response) => {
        response.accept();
        providing.push({ name, n });
        response.onStop(() =>
          providing.splice(
            providing.findIndex((entry) => entry.name === name && entry.n === n),
            1,
          ),
        );
      });
      return client;
    });
    const readers = await times(3, (n) => logIn(t, nodes[n]));
    const records = await times(30, (n) => readers[n % 3].record.getRecord(`feed/${n % 10}`).whenReady());
    const names = (among) => among.map(({ name }) => name).sort();
    await until('providers', () => records.every((record) => record.hasProvider));
    assert.deepEqual(names(providing), names(records.slice(0, 10)));

    const { n: first } = providing[0];
    listeners[first].close();
    const successors = () => providing.filter(({ n }) => n !== first);
    await until(
      'the other listener to take over',
      () => successors().length === 10 && records.every((record) => record.hasProvider),
    );
    for (const reader of readers) reader.close();
    await until('it to be told to stop', () => successors().length === 0);
  });

  await t.test('a listener that comes back is asked at once, though its node waited for the turn before', async () => {
    const listen = async (node) => {
      const wire = await Wire.logIn(node);
      await wire.ask('EVENT.LISTEN', { name: '^again$' }, 'EVENT.LISTEN');
      return wire;
    };
    const provider = await listen(b);
    await (await Wire.logIn(a)).subscribe('again');
    await provider.expect('EVENT.SUBSCRIPTION_FOR_PATTERN_FOUND');
    provider.send('EVENT.LISTEN_ACCEPT', { name: '^again$', subscription: 'again' });
    for (const [wire, node] of [
      [await listen(a), a],
      [provider, b],
    ]) {
      await wire.ask('EVENT.UNLISTEN', { name: '^again$' }, 'EVENT.UNLISTEN');
      // Its answer comes after all that the node has asked of Redis before.
      await api(node, { topic: 'presence', action: 'query' });
    }
    await (await listen(a)).expect('EVENT.SUBSCRIPTION_FOR_PATTERN_FOUND');
  });

  await t.test('a node that starts later learns of the listeners, and its users go when it stops', async () => {
    const wire = await Wire.logIn(a);
    await wire.ask('EVENT.LISTEN', { name: '^late$' }, 'EVENT.LISTEN');
    await wire.ask('PRESENCE.SUBSCRIBE', { names: ['latecomer'], correlationId: '0' }, 'PRESENCE.SUBSCRIBE');
    const late = await startNode();
    const latecomer = await Wire.logIn(late, { username: 'latecomer' });
    await wire.expect('PRESENCE.PRESENCE_JOIN');
    await latecomer.subscribe('late');
    await wire.expect('EVENT.SUBSCRIPTION_FOR_PATTERN_FOUND');
    wire.send('EVENT.LISTEN_ACCEPT', { name: '^late$', subscription: 'late' });
    assert.equal(await late.stop(), 0);
    await until('the user to leave', async () => decode(await wire.nextBytes()).kind === 'PRESENCE.PRESENCE_LEAVE');
  });

  await t.test('matchbox peers meet, signal and part', async () => {
    const [ann, bob, stranger] = [await enter(a, 'a'), await enter(b, 'a'), await enter(a, 'b')];
    assert.deepEqual(await ann.next(), { NewPeer: bob.id });
    stranger.send({ Signal: { receiver: bob.id, data: 'from another room' } });
    await stranger.expectNothing();
    ann.send({ Signal: { receiver: bob.id, data: { Offer: 'sdp' } } });
    assert.deepEqual(await bob.next(), { Signal: { sender: ann.id, data: { Offer: 'sdp' } } });
    bob.wire.socket.close();
    assert.deepEqual(await ann.next(), { PeerLeft: bob.id });
  });

  await t.test('matchbox makes groups of N, however many come at once', async () => {
    const peers = await times(30, (n) => enter(nodes[n % 3], 'a?next=3'));
    const met = peers.map(() => []);
    peers.forEach(async ({ next }, n) => {
      for (let event; (event = await next().catch(() => null));) met[n].push(event.NewPeer);
    });
    await until('the introductions', () => met.flat().length === 30);
    assert.deepEqual(
      met.map(({ length }) => length).sort(),
      [0, 1, 2].flatMap((count) => Array(10).fill(count)),
    );
  });

  await t.test('limits count the records of all nodes, and a refusal says why', async () => {
    const strict = await startNode({ args: ['--max-records', '2', '--max-record-size', '1KiB'] });
    await until('the records to be counted', async () =>
      /limit of records/.test((await api(strict, writeItem(`more/${Math.random()}`, {})))[0].error),
    );
    const wire = await Wire.logIn(strict);
    const { data } = await wire.ask(
      'RECORD.SUBSCRIBECREATEANDREAD',
      { names: ['new'], correlationId: '0' },
      'RECORD.MESSAGE_DENIED',
    );
    assert.equal(data, '"The server is at its limit of records."');
    const results = await api(
      strict,
      writeItem('order', ['x'.repeat(2000)]),
      writeItem('a\0b', {}),
      writeItem('order', {}),
    );
    assert.deepEqual(
      results.map(({ error }) => error),
      ['The record would be over the size limit.', 'The name is empty, too long or has a NUL in it.', undefined],
    );
  });

  await t.test("a write is refused when its node's memory for records is full", async () => {
    const small = await startNode({ args: ['--max-record-memory', '64KiB'] });
    const [wire, large] = [await Wire.logIn(small), ['x'.repeat(40_000)]];
    for (const name of ['large/1', 'large/2']) await wire.openRecord(name);
    const results = await api(small, writeItem('large/1', large), writeItem('large/2', large));
    assert.deepEqual(
      results.map(({ error }) => error),
      [undefined, "The server's memory for records is full."],
    );
  });

  await t.test('rediss:// needs a certificate that is trusted', async (t) => {
    const [port, [key, certificate]] = [await freePort(), ['key', 'certificate'].map((name) => join(tempDir(), name))];
    const extensions = ['-addext', 'subjectAltName=IP:127.0.0.1', '-addext', 'basicConstraints=critical,CA:FALSE'];
    execFileSync(
      'openssl',
      [
        'req',
        '-x509',
        '-newkey',
        'ed25519',
        '-nodes',
        '-subj',
        '/CN=redis',
        ...extensions,
        '-keyout',
        key,
        '-out',
        certificate,
      ],
      { stdio: 'ignore' },
    );
    const secure = await startRedis(t, {
      args: [
        '--tls-port',
        `${port}`,
        '--tls-key-file',
        key,
        '--tls-cert-file',
        certificate,
        '--tls-auth-clients',
        'no',
      ],
    });
    const env = {
      TICKSEAL_REDIS_URL: secure.url.replace('redis:', 'rediss:').replace(/\d+$/, port),
      TICKSEAL_DATABASE_URL: postgres.createDatabase(),
    };
    await assert.rejects(startNode({ env }), /cannot use Redis at 127\.0\.0\.1:\d+: .*certificate/);
    const pair = await times(2, () => startNode({ env: { ...env, SSL_CERT_FILE: certificate } }));
    const wire = await Wire.logIn(pair[0]);
    await wire.subscribe('secret');
    await api(pair[1], { topic: 'event', action: 'emit', eventName: 'secret', data: 1 });
    assert.equal((await wire.expect('EVENT.EMIT')).data, '1');
  });

  await t.test('a wrong setting stops the start, and shows no password', async () => {
    const database = ['--database-url', postgres.url];
    for (const [args, message] of [
      [
        [...database, '--redis-url', redis.url.replace('sesame', 'sesame2')],
        /cannot use Redis at 127\.0\.0\.1:\d+: .*invalid username-password/,
      ],
      [[...database, '--redis-url', `redis://:sesame@127.0.0.1:${await freePort()}`], /cannot use Redis at .*refused/],
      [[...database, '--redis-url', 'http://:sesame@127.0.0.1'], /expected a URL such as redis:/],
      [[...database, '--redis-url', 'redis://:ses/ame#sesame@127.0.0.1'], /expected a URL such as redis:/],
      [[...database, '--redis-url', 'redis://sesame:1234#sesame@127.0.0.1'], /expected a URL such as redis:/],
      [['--redis-url', redis.url], /--redis-url needs --database-url/],
      [
        [...database, '--redis-url', redis.url, '--memory-records', 'a*'],
        /--memory-records does not work with --redis-url/,
      ],
    ]) {
      const { status, stdout, stderr } = tickseal([
        'serve',
        '--http-port',
        '0',
        '--turn-port',
        '0',
        '--data-dir',
        tempDir(),
        ...args,
      ]);
      assert.notEqual(status, 0);
      assert.match(stderr, message);
      assert.doesNotMatch(stdout + stderr, /sesame/);
    }
  });
});
