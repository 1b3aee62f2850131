// What only a current tickseal server can do. The first release's server and the other signalers have fixed seats.

import { TicksealError } from '../error.js';
import { COUNTDOWN_MS } from '../generated/rooms.js';
import type { Entry } from './types.js';

/** The error for asking such a room for `what`. */
export function lacksOpenSeats(what: string, isOnHub: boolean): TicksealError {
  return isOnHub
    ? new TicksealError('version-mismatch', `the server is too old for ${what}: it needs a newer tickseal`)
    : new TicksealError('bad-request', `${what} needs a tickseal server: use its hub in place of this signaler`);
}

/** The entry as such a room takes it. It throws if the entry asks for anything that the room would not do anyway. */
export function withFixedSeats({ code, room: settings, watch, seat, filter }: Entry, isOnHub: boolean): Entry {
  const refuse = (name: string, value: unknown, ...harmless: unknown[]): void => {
    if (value !== undefined && !harmless.includes(value)) throw lacksOpenSeats(`\`${name}\``, isOnHub);
  };
  refuse('watch', watch, false);
  refuse('seat', seat);
  refuse('filter', filter, null);
  if (!settings) return { code };
  const { minSize, joinInProgress, countdownMs, ...room } = settings;
  refuse('minSize', minSize, room.size);
  refuse('joinInProgress', joinInProgress, false);
  refuse('countdownMs', countdownMs, COUNTDOWN_MS);
  refuse('leaveAfterMs', room.rules?.leaveAfterMs);
  if (room.rules) {
    const { secret, ...rules } = room.rules;
    refuse('secret', secret, false);
    room.rules = rules;
  }
  // These mean nothing where a room starts full, and nobody can watch.
  delete room.startAfterMs;
  delete room.allowWatchers;
  delete room.watchDelayMs;
  return { code, room };
}
