// Turns what a link asks for into a session of `tickseal/play`.

import type { Match } from 'tickseal/match';
import { play, type PlayOptions, type Session } from 'tickseal/play';
import type { Room, RoomState } from 'tickseal/rooms';
import { command, GAME, MODULE, optionsFor } from '../arena/arena.js';
import type { Ladder } from '../ladders.js';
import type { Request } from './link.js';
import { device } from './ranked.js';

/** Two ticks: too few to feel, and enough that peers nearby cause no rollback. */
const INPUT_DELAY = 2;

type OwnOptions = Pick<PlayOptions, 'name' | 'metadata' | 'key' | 'watch' | 'autoReady' | 'loading' | 'resume'>;

/** `keys` gives the keys for one tick. */
export function playArena(
  request: Request,
  keys: (match: Match) => number,
  options: OwnOptions,
  ladder?: Ladder,
): Session {
  const { code, mode, players, minPlayers, seconds, joinInProgress, isPublic, relayOnly, isBot, isQuick } = request;
  // A room that strangers are put into is no secret. One with a code of its own may be.
  const isListed = isPublic || (isQuick && code === null);
  return play({
    game: { name: GAME.game, version: ladder?.version ?? GAME.version, module: MODULE },
    ...(ladder && { ladder: ladder.name, login: device() }),
    code: code ?? undefined,
    create: code === null && !isQuick && !ladder,
    room: { size: players, minSize: minPlayers, joinInProgress, public: isListed, metadata: { mode } },
    rules: { mode, options: optionsFor(seconds) },
    relayOnly,
    inputDelay: INPUT_DELAY,
    whenHidden: isBot ? 'play' : 'away',
    command: (match) => command(keys(match)),
    ...options,
  });
}

export function isMatchOn({ round }: RoomState): boolean {
  return round !== null && round.isOver !== true;
}

/** Whether a match is on that this player may join, and has not been in. */
export function canDropIn({ state, key, isWatching }: Room): boolean {
  const isOwn = (player: { key: string | null }): boolean => player.key === key.publicKey;
  const hasPlayed = state.round?.header?.body.seats.some(isOwn) || state.players.find(isOwn)?.occupant !== undefined;
  return !isWatching && isMatchOn(state) && state.joinInProgress === true && !hasPlayed;
}
