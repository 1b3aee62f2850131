// Players that run the real SDK and netcode in Node. They have no WebRTC, so the server forwards all packets.

import * as matchLayer from 'tickseal/match';
import * as roomsLayer from 'tickseal/rooms';
import { ARENA } from '../support/by-hand.mjs';

const SDK = { ...roomsLayer, ...matchLayer };

let roomCount = 0;

/**
 * A player on each of `servers`, in a match that has started. Gives their rooms and matches. They play `module`, or
 * `game`: a TypeScript game, or a list with one for each seat. Its options are `ticks` as text, unless it has defaults.
 * `sdks` can give a seat another SDK than the present one.
 */
export async function playInNode(t, servers, mode, ticks, settings = {}) {
  const { module = ARENA, game, options, tickMicros = 16_667, sdks = {} } = settings;
  const gameOf = (seat) => (Array.isArray(game) ? game[seat] : game);
  const rules = game
    ? SDK.rulesFor(gameOf(0), { mode, tickMicros, options: options ?? (gameOf(0).defaultOptions ? {} : `${ticks}`) })
    : { mode, module, options: JSON.stringify({ ticks }), tickMicros, deadlineMs: 400 };
  const entry = {
    game: gameOf(0)?.name ?? 'arena',
    code: `match ${++roomCount}`,
    room: { size: servers.length, rules },
  };
  const command = settings.command ?? (({ seat }) => (gameOf(seat)?.input ? {} : [1 + seat]));
  const rooms = [];
  for (const [seat, { url }] of servers.entries()) {
    const { Room, SeatKey } = sdks[seat] ?? SDK;
    rooms.push(await Room.join({ ...entry, server: url, key: new SeatKey() }));
  }
  t.after(() => Promise.allSettled(rooms.map((room) => room.leave())));

  async function play(room) {
    const { GameModule, Match } = sdks[room.seat] ?? SDK;
    const played = gameOf(room.seat) ?? (await GameModule.load(room.server, module));
    const round = new Promise((resolve) => room.on('round', resolve));
    await room.ready();
    const match = await Match.start(room, await round, { game: played, command });
    t.after(() => Promise.allSettled([match.leave()]));
    return match;
  }
  const starts = rooms.map(play);
  // If one fails, the others must have started before the test ends, or nothing stops them.
  await Promise.allSettled(starts);
  const matches = await Promise.all(starts);
  return { rooms, matches, id: matches[0].header.body.match };
}

/** How the match ends for each player, and the verdict that the player gets. */
export const endings = (matches) =>
  Promise.all(matches.map(async (match) => `${(await match.ended).outcome}, ${(await match.report()).verdict}`));
