// The SDK's lower layers, used alone by a page of another origin.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { launchChromium, newPage } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';
import { bundle, dataUrl, ROOMS_AND_MESH } from './bundle.mjs';

const sdk = bundle(ROOMS_AND_MESH);

/** A page with `Room`, `Mesh`, `SeatKey`, `next(emitter, event)`, and the `options` of a game on a new server. */
async function gamePage(t) {
  const site = createServer((_, response) => response.end('<!doctype html>')).listen(0, '127.0.0.1');
  t.after(() => site.close());
  await once(site, 'listening');
  const origin = `http://127.0.0.1:${site.address().port}`;
  const [server, browser] = await Promise.all([startServer(t, { args: ['--allow-origin', origin] }), launchChromium(t)]);
  const page = await newPage(browser);
  await page.goto(origin);
  await page.evaluate(
    async (url, server) => {
      Object.assign(globalThis, await import(url), { sockets: [] });
      globalThis.options = () => ({ server, game: 'chat', key: new globalThis.SeatKey() });
      globalThis.next = (emitter, name) => new Promise((resolve) => emitter.on(name, (...args) => resolve(args)));
      globalThis.WebSocket = class extends WebSocket {
        constructor(url) {
          super(url);
          globalThis.sockets.push(this);
        }
      };
    },
    dataUrl(sdk),
    server.url,
  );
  return page;
}

test('rooms and mesh fit in 25 kB gzipped, without wasm', () => {
  assert.ok(gzipSync(sdk).length <= 25_000, `${gzipSync(sdk).length} bytes`);
  assert.doesNotMatch(sdk, /WebAssembly/);
});

test('two players talk through the server and over the mesh', async (t) => {
  const page = await gamePage(t);
  const heard = await page.evaluate(async () => {
    const { Room, Mesh, options, next } = globalThis;
    const a = await Room.create({ ...options(), room: { size: 3, public: true } });
    const [{ code }] = await Room.list(options());
    const b = await Room.join({ ...options(), code });
    const meshes = await Promise.all([a, b].map((room) => Mesh.connect(room, { relayOnly: true })));
    await Promise.all(meshes.map((mesh) => mesh.seats.length || next(mesh, 'join')));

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
  assert.deepEqual(heard, { viaServer: [{ hello: 'ü' }, 0], bytes: [7], text: ['text', 0], relayed: true, reason: 'kicked', left: [1] });
});

test('a lost connection is mended, and the seat is kept', async (t) => {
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
    return Promise.all(changes.map((change) => Room.join({ ...options(), code: 'X', ...change }).catch((error) => error.code)));
  });
  assert.deepEqual(codes, ['no-such-room', 'version-mismatch', 'unreachable', 'unreachable']);
});
