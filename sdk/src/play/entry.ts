import { untilDoneOrAborted } from '../abort.js';
import { Match } from '../match/index.js';
import { type RankedOptions, Room, TicksealError } from '../rooms/index.js';
import { hasMatches, rulesOf } from './game.js';
import type { AnyOptions } from './types.js';

const DEFAULT_SIZE = 2;

/** How a session follows its wait in a ladder's queue, and ends it. */
type Queueing = Pick<RankedOptions, 'signal' | 'onQueue'>;

export function isSeatRefused({ code }: TicksealError): boolean {
  return code === 'room-full' || code === 'in-progress';
}

export function requireCommand(options: AnyOptions): void {
  if (hasMatches(options) && !options.command) throw new TicksealError('bad-request', 'a player needs a `command`');
}

/** Enters the room that the options ask for, with a seat or as a watcher. */
export async function enterRoom(options: AnyOptions, queueing: Queueing): Promise<Room> {
  if (options.watch !== true) requireCommand(options);
  const room = await enter(options, queueing);
  const mismatch = mismatchOf(room, options);
  if (!mismatch) return room;
  await room.leave();
  throw new TicksealError('bad-request', `this room ${mismatch}: try another room`);
}

/** A room that was there has its own rules, which need not be those that this page can play by. */
function mismatchOf({ state: { rules } }: Room, options: AnyOptions): string | undefined {
  if (!rules) return hasMatches(options) ? 'has no rules, so it plays no matches' : undefined;
  if (!hasMatches(options)) return 'plays matches, and this page has no game';
  // Whoever opened it would otherwise see every hand.
  return options.rules?.secret && !rules.secret ? 'keeps no secrets, and this game needs that' : undefined;
}

async function enter(options: AnyOptions, queueing: Queueing): Promise<Room> {
  const { game, code, create, filter, seat, watch = 'auto', server, signaler, login, name, metadata, key } = options;
  const entry = { game: game.name, version: game.version, server, signaler, login, name, metadata, key };
  const { ladder } = options;
  if (ladder !== undefined) {
    if (code || create || watch === true)
      throw new TicksealError('bad-request', 'a `ladder` chooses the room, so leave out `code`, `create` and `watch`');
    if (!hasMatches(options)) throw new TicksealError('bad-request', 'a `ladder` needs a `game` that plays matches');
    // A booked room waits only so long, and a slow download must not count as a no-show.
    await untilDoneOrAborted(Promise.all([options.loading, Match.preload()]), queueing.signal);
    return Room.ranked({ ...entry, ...queueing, ladder });
  }
  if (watch === true) {
    if (!code) throw new TicksealError('bad-request', 'a watcher needs the `code` of a room');
    return Room.join({ ...entry, code, watch });
  }
  const room = { ...options.room, size: options.room?.size ?? DEFAULT_SIZE, rules: rulesOf(options) };
  if (create) return Room.create({ ...entry, code, room, seat });
  if (!code) return Room.quickMatch({ ...entry, room, filter });
  return Room.join({ ...entry, code, room, seat }).catch((error: TicksealError) => {
    if (!watch || !isSeatRefused(error)) throw error;
    // Where nobody may watch, the player wants to know why there was no seat.
    return Room.join({ ...entry, code, watch: true }).catch(() => Promise.reject(error));
  });
}
