import { TicksealError } from '../error.js';
import type { Arrival, GamePlayer } from '../game/players.js';
import { MAX_METADATA_BYTES, MAX_OCCUPANTS, MAX_SEATS, MAX_TICKS } from '../generated/sim.js';
import { checkRange } from './arguments.js';
import type { PlayOptions, Turn } from './types.js';

/** One bot's part in a match. */
export interface Part<State> {
  seat: number;
  /** A starter's is its seat, and newcomers count on from the last seat. */
  number: number;
  bot: (turn: Turn<State>) => unknown;
  player: Omit<Arrival, 'seat'>;
}

/** Who plays a match. */
export interface Cast<State> {
  /** By seat. */
  starters: (Part<State> | null)[];
  /** In the order in which they come. */
  newcomers: (Part<State> & { tick: number })[];
}

const wrong = (message: string): TicksealError => new TicksealError('bad-request', message);

export function castOf<State, Input, Options>(options: PlayOptions<State, Input, Options>): Cast<State> {
  const { bots, players = [], joins = [] } = options;
  const isBot = (bot: unknown): boolean => typeof bot === 'function';
  if (!Array.isArray(bots) || !Array.from(bots).every((bot) => bot === null || isBot(bot)))
    throw wrong('`bots` must be a list with a function for each seat, or null for an empty one');
  checkRange('the number of bots', bots.length, 1, MAX_SEATS);
  if (!bots.some(isBot)) throw wrong('`bots` leaves every seat empty: a match needs a player to start');
  if (!Array.isArray(players) || players.some((player, seat) => player && !bots[seat]))
    throw wrong('`players` must be a list by seat, with nothing for a seat that has no bot');
  if (!Array.isArray(joins) || !joins.every((join) => isBot(join?.bot)))
    throw wrong('`joins` must be a list of { seat, tick, bot }');
  checkRange('the number of joins', joins.length, 0, MAX_OCCUPANTS - bots.length);

  const newcomers = joins.map(({ seat, tick, bot, player }, index) => {
    checkRange("a join's seat", seat, 0, bots.length - 1);
    checkRange("a join's tick", tick, 0, MAX_TICKS);
    const number = bots.length + index;
    return { seat, tick, number, bot, player: described(number, player) };
  });
  return {
    starters: bots.map((bot, seat) => bot && { seat, number: seat, bot, player: described(seat, players[seat]) }),
    newcomers: newcomers.sort((a, b) => a.tick - b.tick),
  };
}

function described(number: number, player?: Partial<GamePlayer> | null): Omit<Arrival, 'seat'> {
  const { name = `Bot ${number + 1}`, user = `bot-${number + 1}`, metadata = null } = player ?? {};
  if (typeof name !== 'string' || typeof user !== 'string') throw wrong("a player's name and user must be text");
  const json = JSON.stringify(metadata) ?? 'null';
  checkRange("the length of a player's metadata", new TextEncoder().encode(json).length, 0, MAX_METADATA_BYTES);
  return { name, user, metadata: json };
}
