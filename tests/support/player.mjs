// A page that plays the arena through the SDK alone, and draws nothing.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { newPage } from './browser.mjs';
import { root } from './server.mjs';

const contents = "export * from 'tickseal/rooms'; export * from 'tickseal/mesh'; export * from 'tickseal/match';";
const options = { stdin: { contents, resolveDir: root }, bundle: true, format: 'esm', target: 'es2022', write: false };
const FILES = {
  '/player/sdk.js': { contentType: 'text/javascript', body: buildSync(options).outputFiles[0].text },
  '/player/netcode_bg.wasm': {
    contentType: 'application/wasm',
    body: readFileSync(join(root, 'sdk/src/match/generated/netcode_bg.wasm')),
  },
};

export const ARENA = readFileSync(join(root, 'crates/arena/current-module.txt'), 'utf8').trim();

export function arenaRules({ mode = 'mesh', tickMicros = 16_667, ...options }) {
  return { mode, module: ARENA, options: JSON.stringify(options), tickMicros, deadlineMs: 400 };
}

/** A window at the server's origin, in which `enter` can be called. `sdk` is a module that stands in for the SDK. */
export async function openPlayer(browser, server, sdk = FILES['/player/sdk.js'].body) {
  const files = { ...FILES, '/player/sdk.js': { ...FILES['/player/sdk.js'], body: sdk } };
  const page = await newPage(browser);
  const session = await page.createCDPSession();
  session.on('Fetch.requestPaused', ({ requestId, request }) => {
    const { contentType, body } = files[new URL(request.url).pathname];
    const responseHeaders = [{ name: 'Content-Type', value: contentType }];
    session.send('Fetch.fulfillRequest', {
      requestId,
      responseCode: 200,
      responseHeaders,
      body: Buffer.from(body).toString('base64'),
    });
  });
  await session.send('Fetch.enable', { patterns: [{ urlPattern: '*/player/*' }] });
  // Chromium lets a page reach loopback only if it really came from there.
  await page.goto(`${server.url}/health-check`);
  return page;
}

/**
 * Takes a seat, and plays the room's round. The page then has `match`, once that has started, and
 * `told`, a list of what it has emitted.
 */
export function enter(page, settings) {
  return page.evaluate(async ({ size, rules, seed, hasMesh = true, meshOptions, code = 'X', options }) => {
    const { GameModule, Match, Mesh, Room, SeatKey } = await import('/player/sdk.js');
    const key = seed && new SeatKey(new Uint8Array(32).fill(seed));
    const room = await Room.join({ game: 'arena', code, room: { size, rules }, key });
    const game = await GameModule.load(room.server, rules.module);
    const mesh = hasMesh ? await Mesh.connect(room, meshOptions) : undefined;
    // Another direction about seven times a second, with a dash now and then.
    const command = (match) => new Uint8Array([(Math.floor(match.time / 150) * (7 + 2 * match.seat)) % 23]);
    const start = async (round) => {
      globalThis.told = [];
      globalThis.startedAt = performance.now();
      const match = await Match.start(room, round, { game, mesh, command, ...options });
      for (const name of ['event', 'rewind', 'desync'])
        match.on(name, (notice) => globalThis.told.push({ name, ...notice }));
      Object.assign(globalThis, { match, room, mesh });
    };
    const interrupted = Match.interruptedRound(room);
    if (interrupted) return start(interrupted);

    room.on('round', start);
    // Only once: a second `ready` would count for the next round.
    let offered;
    const offer = () =>
      room.state.players.length === size &&
      (mesh?.isComplete ?? true) &&
      (offered ??= room.state.round ?? room.ready());
    room.on('state', offer);
    mesh?.on('join', offer);
    await offer();
  }, settings);
}

/** Waits until `holds`, which runs in the page, is true of the match's statistics. */
export function untilStatistics(page, holds) {
  return page.waitForFunction(`globalThis.match && (${holds})(globalThis.match.statistics())`, { polling: 50 });
}
