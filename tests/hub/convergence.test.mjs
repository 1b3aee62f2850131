// Seeded random writes from several clients, over links that lag and break.
// SEEDS=N tries more seeds.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { startCluster } from '../support/cluster.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { api, clients, logIn, readItem, writeItem } from './support/clients.mjs';
import { seeded } from './support/random.mjs';

const STEPS = 400;

/** A way to the server that delays everything, and whose `cut` loses what is under way. */
async function badLink(t, server, delayMs) {
  const sockets = new Set();
  const proxy = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: server.httpPort, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on('data', (bytes) => setTimeout(() => to.write(bytes), delayMs));
      from.on('error', () => {}).on('close', () => (sockets.delete(from), to.destroy()));
    }
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  return {
    hubUrl: `ws://127.0.0.1:${proxy.address().port}/deepstream`,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  };
}

/** 5.1.10 does not notice that one of its writes was lost on the way, whatever the server. */
const survivesCuts = ({ version }) => version !== '5.1.10';

const stateOf = (record) => record.record.recordState;

/**
 * A client that loses its connection while it merges or resubscribes can lose that record for good,
 * whatever the server, and 5.2.7 takes a record for deleted if its last write was lost. An
 * application has to start a new client, and so does this.
 */
async function join(t, peer, names) {
  const client = await logIn(t, peer.link, {}, { maxReconnectAttempts: Infinity }, peer.version);
  const records = await Promise.all(names.map((name) => client.record.getRecord(name).whenReady()));
  Object.assign(peer, { client, records, joining: false });
  const startAgain = () => {
    if (peer.client !== client || peer.joining) return;
    peer.joining = true;
    setImmediate(() => (client.close(), join(t, peer, names)));
  };
  client.on(
    'connectionStateChanged',
    (state) => state === 'RECONNECTING' && records.some((record) => stateOf(record) !== 'READY') && startAgain(),
  );
  if (peer.version.version === '5.2.7') for (const record of records) record.on('delete', startAgain);
}

async function converges(t, servers, seed) {
  const [server] = servers;
  const { below, pick } = seeded(seed);
  const names = [0, 1, 2].map((n) => `seed${seed}/${n}`);
  await api(server, ...names.map((name) => writeItem(name, {})));
  const peers = [];
  for (const version of [...clients, clients.at(-1)]) {
    const peer = { link: await badLink(t, servers[peers.length % servers.length], below(15)), version };
    peers.push(peer);
    await join(t, peer, names);
  }

  let cuts = 0;
  for (let step = 0; step < STEPS; step++) {
    const { link, client, records, joining, version } = pick(peers);
    const [record, path, choice] = [pick(records), pick(['a', 'b', 'c.d', 'c.e', 'list[0]', 'list[2]']), below(40)];
    // A client that writes while it resubscribes can take the answer for a deletion.
    if (joining || stateOf(record) === 'RESUBSCRIBING') await sleep(10);
    else if (choice === 0 && survivesCuts(version) && client.getConnectionState() === 'OPEN') (link.cut(), cuts++);
    else if (choice < 10) record.set({ step });
    else if (choice < 15) record.erase(pick(['a', 'c']));
    else record.set(path, step);
    if (below(3) === 0) await sleep(below(20));
  }

  let stored;
  const agree = async () => {
    stored = await api(server, ...names.map(readItem));
    const copies = peers.map(({ records }) => records.map((record) => JSON.parse(JSON.stringify(record.get()))));
    return copies.every((copy) =>
      isDeepStrictEqual(
        copy,
        stored.map(({ data }) => data),
      ),
    );
  };
  await until('the copies to agree', agree, 30_000).catch((error) => {
    const describe = (record, place) =>
      `${stateOf(record)} ${record.version}/${stored[place].version} ${JSON.stringify([record.get(), stored[place].data])}`;
    for (const { version, records } of peers) t.diagnostic(`${version.version}: ${records.map(describe).join(', ')}`);
    throw error;
  });
  assert.ok(cuts > 0 && stored.every(({ version }) => version > 10));
}

test('5.2.7 gives up a lost write whose version another client has taken', async (t) => {
  const server = await startServer(t);
  const link = await badLink(t, server, 50);
  const client = await logIn(
    t,
    link,
    {},
    {},
    clients.find(({ version }) => version === '5.2.7'),
  );
  const record = await client.record.getRecord('r').whenReady();
  record.set({ by: 'client' });
  link.cut();
  client.pause();
  await until('the client to be offline', () => client.getConnectionState() === 'OFFLINE');
  await api(server, writeItem('r', { by: 'other' }, { version: 1 }));
  await client.resume();
  await until('the client to be put right', () => record.get('by') === 'other');
});

function convergeAll(t, servers) {
  const seeds = Array.from({ length: Number(process.env.SEEDS ?? 8) }, (_, seed) => seed);
  return Promise.all(seeds.map((seed) => t.test(`seed ${seed}`, (t) => converges(t, servers, seed))));
}

test('every client ends on the server’s value', { concurrency: 8 }, async (t) =>
  convergeAll(t, [await startServer(t)]),
);

test('so do clients on two nodes', { concurrency: 8 }, async (t) => convergeAll(t, (await startCluster(t)).nodes));
