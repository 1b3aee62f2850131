// Players that run the real SDK and netcode in Node. They have no WebRTC, so the server forwards all packets.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import WebSocket from 'ws';
import { bundle, dataUrl } from '../sdk/bundle.mjs';
import { ARENA } from '../support/by-hand.mjs';
import { root } from '../support/server.mjs';

/** As in a browser, an error that nobody listens for only closes the socket. */
class BrowserWebSocket extends WebSocket {
  constructor(...args) {
    super(...args);
    this.on('error', () => {});
  }
}

Object.assign(globalThis, {
  WebSocket: BrowserWebSocket,
  document: { hidden: false, addEventListener() {}, removeEventListener() {} },
});

const NETCODE = './sdk/src/match/generated/netcode';
const exports = `export * from 'tickseal/rooms'; export * from 'tickseal/match'; export { initSync } from '${NETCODE}.js';`;
const SDK = await import(dataUrl(bundle(exports)));
SDK.initSync({ module: readFileSync(join(root, `${NETCODE}_bg.wasm`)) });

let roomCount = 0;

/**
 * A player on each of `servers`, in a match of the arena that has started. Gives their rooms and matches.
 * `sdks` can give a seat another SDK than the present one.
 */
export async function playInNode(t, servers, mode, ticks, { module = ARENA, sdks = {} } = {}) {
  const rules = { mode, module, options: JSON.stringify({ ticks }), tickMicros: 16_667, deadlineMs: 400 };
  const entry = { game: 'arena', code: `match ${++roomCount}`, room: { size: servers.length, rules } };
  const rooms = [];
  for (const [seat, { url }] of servers.entries()) {
    const { Room, SeatKey } = sdks[seat] ?? SDK;
    rooms.push(await Room.join({ ...entry, server: url, key: new SeatKey() }));
  }
  t.after(() => Promise.allSettled(rooms.map((room) => room.leave())));

  async function play(room) {
    const { GameModule, Match } = sdks[room.seat] ?? SDK;
    const game = await GameModule.load(room.server, module);
    const round = new Promise((resolve) => room.on('round', resolve));
    await room.ready();
    const match = await Match.start(room, await round, { game, command: ({ seat }) => [1 + seat] });
    t.after(() => Promise.allSettled([match.leave()]));
    return match;
  }
  const matches = await Promise.all(rooms.map(play));
  return { rooms, matches, id: matches[0].header.body.match };
}

/** How the match ends for each player, and the verdict that the player gets. */
export const endings = (matches) =>
  Promise.all(matches.map(async (match) => `${(await match.ended).outcome}, ${(await match.report()).verdict}`));
