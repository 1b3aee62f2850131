// The SDK's lower layers, used alone by a page of another origin.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { startDeepstream } from '../hub/support/deepstream.mjs';
import { launchChromium } from '../support/browser.mjs';
import { root, startServer } from '../support/server.mjs';
import { bundle } from './bundle.mjs';
import { sdkPage, startFirebase, startSite } from './support.mjs';

/** A page with the two layers, and the `options` of a game. Its server is the one that served the SDK. */
async function gamePage(t, { files } = {}) {
  const origin = await startSite(t, files);
  const [server, browser] = await Promise.all([
    startServer(t, { args: ['--allow-origin', origin] }),
    launchChromium(t),
  ]);
  const page = await sdkPage(browser, origin, server, ['rooms', 'mesh']);
  await page.evaluate(() => (globalThis.options = () => ({ game: 'chat', key: new globalThis.SeatKey() })));
  return page;
}

test('any origin may load the layers: rooms and mesh are 27 kB gzipped with no wasm, and match adds 235 kB', async (t) => {
  const server = await startServer(t);
  const loaded = new Map();
  const load = async (name) => {
    if (loaded.has(name)) return;
    const response = await fetch(`${server.url}/v1/sdk/${name}`, { headers: { Origin: 'https://elsewhere.example' } });
    assert.deepEqual([response.status, response.headers.get('Access-Control-Allow-Origin')], [200, '*'], name);
    const bytes = Buffer.from(await response.arrayBuffer());
    loaded.set(name, bytes);
    for (const [, part] of name.endsWith('.js')
      ? `${bytes}`.matchAll(/(?:from|import|URL\()"(?:\.\/)?([\w-]+\.(?:js|wasm))"/g)
      : [])
      await load(part);
  };
  const size = () => [...loaded.values()].reduce((sum, bytes) => sum + gzipSync(bytes).length, 0);
  const text = () => [...loaded.values()].join();

  await load('rooms.js');
  assert.doesNotMatch(text(), /RTCPeerConnection|ticksealDevice/);
  await load('mesh.js');
  assert.doesNotMatch(text(), /WebAssembly/);
  const lower = size();
  await load('match.js');
  t.diagnostic(`rooms and mesh ${lower} bytes, match ${size() - lower} more`);
  assert.ok(lower <= 27_000 && size() - lower <= 235_000 && loaded.has('netcode_bg.wasm'));
  const nodeOnly = ['./testing', './vite'];
  for (const path of Object.keys(JSON.parse(readFileSync(join(root, 'sdk/package.json'))).exports))
    if (!nodeOnly.includes(path)) await load(`${path.slice(2)}.js`);
});

test('on every signaler a mesh opens, measures its links, starts together, and frees all when it leaves', async (t) => {
  const files = {
    '/firebase.js': bundle(
      "export { initializeApp, deleteApp } from '@firebase/app'; export * from '@firebase/database';",
    ),
  };
  const [page, deepstream, firebasePort] = await Promise.all([
    gamePage(t, { files }),
    startDeepstream(t),
    startFirebase(t),
  ]);
  const { outcomes, held } = await page.evaluate(
    async (deepstreamUrl, firebasePort) => {
      const { Room, Mesh, options, next, localSignaler, deepstreamSignaler, firebaseSignaler } = globalThis;
      const meet = async (signaler) => {
        const a = await Room.create({ ...options(), signaler: signaler(), room: { size: 2 } });
        const rooms = [a, await Room.join({ ...options(), signaler: signaler(), code: a.state.code })];
        const meshes = await Promise.all(rooms.map((room) => Mesh.connect(room)));
        const starts = await Promise.all(meshes.map(async (mesh) => ({ ...(await mesh.start()), at: mesh.now() })));
        meshes[0].broadcast('go');
        const [message] = await next(meshes[1], 'message');
        const latencies = [meshes[0].latency(1), meshes[1].latency(0)];
        await rooms[1].leave().then(() => a.leave());
        return [
          message,
          starts[0].startMs === starts[1].startMs,
          starts.every(({ at, startMs }) => at > startMs - 50),
          latencies.every((ms) => ms > 0),
        ];
      };
      const outcomes = await Promise.all(
        [() => undefined, localSignaler, () => deepstreamSignaler(deepstreamUrl)].map(meet),
      );
      const held = globalThis.held();
      // Firebase's own socket and timers are not the SDK's to free.
      const firebase = await import('/firebase.js');
      const database = () =>
        firebase.getDatabase(
          firebase.initializeApp({ databaseURL: `http://127.0.0.1:${firebasePort}?ns=test` }, `${Math.random()}`),
        );
      firebase.forceWebSockets();
      return { held, outcomes: [...outcomes, await meet(() => firebaseSignaler(firebase, database()))] };
    },
    deepstream.hubUrl,
    firebasePort,
  );
  assert.deepEqual({ outcomes, held }, { outcomes: Array(4).fill(['go', true, true, true]), held: [] });
});

test('two players talk through the server and over the mesh, also from other seats', async (t) => {
  const page = await gamePage(t);
  const heard = await page.evaluate(async () => {
    const { Room, Mesh, options, next } = globalThis;
    const a = await Room.create({ ...options(), room: { size: 3, public: true } });
    const [{ code }] = await Room.list(options());
    const b = await Room.join({ ...options(), code, watch: true });
    const meshes = await Promise.all([a, b].map((room) => Mesh.connect(room, { relayOnly: true })));
    const linked = (change) => Promise.all([...meshes.map((mesh) => next(mesh, 'join')), change]);
    await linked(b.takeSeat(2));
    await linked(b.takeSeat(1));

    const messages = Promise.all([next(b, 'message'), next(meshes[0], 'message'), next(meshes[1], 'message')]);
    await a.send({ hello: 'ü' });
    meshes[0].broadcast('text');
    meshes[1].send(0, new Uint8Array([7]));
    const [viaServer, [bytes], text] = await messages;
    const relayed = await meshes[0].isRelayed(1);
    const ends = Promise.all([next(b, 'closed'), next(meshes[0], 'leave')]);
    await a.kick(1);
    const [[reason], left] = await ends;
    return { viaServer, bytes: [...bytes], text, relayed, reason: reason.code, left };
  });
  assert.deepEqual(heard, {
    viaServer: [{ hello: 'ü' }, 0],
    bytes: [7],
    text: ['text', 0],
    relayed: true,
    reason: 'kicked',
    left: [1],
  });
});

test('a lost connection is restored, and the seat is kept', async (t) => {
  const page = await gamePage(t);
  const after = await page.evaluate(async () => {
    const { Room, options, next, sockets } = globalThis;
    const a = await Room.quickMatch({ ...options(), room: { size: 2 } });
    const b = await Room.quickMatch({ ...options(), room: { size: 2 }, name: 'Bo' });
    sockets[1].close();
    await next(b, 'state');
    const meanwhile = await b.ready().catch((error) => error.code);
    while (!b.isOnline) await next(b, 'state');
    const round = next(b, 'round');
    await Promise.all([a.ready(), b.ready()]);
    return { meanwhile, seat: b.seat, name: b.state.players[1].name, round: (await round)[0].number };
  });
  assert.deepEqual(after, { meanwhile: 'unreachable', seat: 1, name: 'Bo', round: 1 });
});

test('failures are typed errors', async (t) => {
  const page = await gamePage(t);
  const codes = await page.evaluate(async () => {
    const { Room, options } = globalThis;
    await Room.create({ ...options(), code: 'X', room: { size: 2 } });
    const changes = [{ code: 'Y' }, { version: '2' }, { server: location.origin }, { server: 'example' }];
    return Promise.all(
      changes.map((change) => Room.join({ ...options(), code: 'X', ...change }).catch((error) => error.code)),
    );
  });
  assert.deepEqual(codes, ['no-such-room', 'version-mismatch', 'unreachable', 'unreachable']);
});

test('a mesh that cannot open or start says why, and holds nothing after', async (t) => {
  const page = await gamePage(t);
  const { codes, held } = await page.evaluate(async () => {
    const { Room, Mesh, options } = globalThis;
    const rooms = [await Room.create({ ...options(), code: 'X', room: { size: 2 } })];
    const codeOf = (work) =>
      work().then(
        () => 'no error',
        (error) => error.code,
      );
    const noWay = { iceServers: [], relayOnly: true };
    const alone = await Mesh.connect(rooms[0], noWay);
    const codes = {
      timeout: await codeOf(() => alone.start({ timeoutMs: 10 })),
      oversized: await codeOf(async () => alone.broadcast('ü'.repeat(140_000))),
      badServers: await codeOf(() => Mesh.connect(rooms[0], { iceServers: [{ urls: 'nonsense' }] })),
    };
    rooms.push(await Room.join({ ...options(), code: 'X' }));
    const other = await Mesh.connect(rooms[1], noWay);
    codes.noWay = await codeOf(() => other.start());
    const waiting = codeOf(() => other.start());
    await Promise.all(rooms.map((room) => room.leave()));
    return {
      codes: { ...codes, left: await waiting, late: await codeOf(() => Mesh.connect(rooms[0])) },
      held: globalThis.held(),
    };
  });
  assert.deepEqual(codes, {
    timeout: 'timeout',
    oversized: 'bad-request',
    badServers: 'ice-failed',
    noWay: 'ice-failed',
    left: 'closed',
    late: 'closed',
  });
  assert.deepEqual(held, []);
});
