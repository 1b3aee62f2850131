// A secret match of two players in Node, which lasts until both have acted.

import { play } from 'tickseal/play';
import { SeatKey } from 'tickseal/rooms';
import { importSource } from '../sdk/bundle.mjs';
import { bundleGame } from './bundles.mjs';
import { addGame } from './games.mjs';
import { untilViews } from './wait.mjs';

const SOURCE = 'tests/games/sources/high-number.ts';

export const { highNumber } = await importSource(SOURCE);

export const addHighNumber = (t, server) => addGame(server.dataDir, bundleGame(t, SOURCE));

export function visit(t, server, code, options) {
  const session = play({
    server: server.url,
    game: highNumber,
    code,
    key: new SeatKey(),
    room: { countdownMs: 0 },
    rules: { mode: 'hosted', secret: true, tickMicros: 50_000 },
    command: () => [],
    ...options,
  });
  t.after(() => session.leave());
  return session;
}

/** Gives the sessions by seat, once each has seen its hand. */
export async function startSecretMatch(t, server, code) {
  const sessions = ['Ada', '<b>Bo'].map((name, seat) => visit(t, server, code, { name, seat }));
  await untilViews(sessions);
  return sessions;
}
