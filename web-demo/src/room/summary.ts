// What the card after a match says. It comes from the session, or after a reload from the room, which keeps results.

import type { Session } from 'tickseal/play';
import type { Room, RoundResult } from 'tickseal/rooms';
import { displayName, parseResult, type Result } from '../arena/arena.js';

export interface Standing {
  seat: number;
  name: string;
  score: number;
  hasLeft: boolean;
  isMine: boolean;
  /** Matches won in this room. */
  wins: number;
}

export interface Summary {
  result?: Result;
  /** Those who stayed come first, since only they can win. */
  standings: Standing[];
  replay?: { id: string; verdict: string };
}

interface Finisher {
  name: string;
  key?: string | null;
  hasLeft: boolean;
}

/** The room's last round, if it has a result and this page played in it or only watches. */
export function recalledResult(room: Room, isWatcher: boolean): RoundResult | undefined {
  const { results, round } = room.state;
  const last = results?.at(-1);
  if (!last || last.round !== round?.number) return undefined;
  return isWatcher || last.players.some((player) => player?.key === room.key.publicKey) ? last : undefined;
}

export function summaryOfResult(room: Room, { result, players, replay, verdict }: RoundResult): Summary {
  const mySeat = players.findIndex((player) => player?.key === room.key.publicKey);
  return { ...rank(room, result, players, mySeat), replay: { id: replay, verdict } };
}

/** Nothing until the session's match has ended. */
export function summaryOfMatch(room: Room, { match, ending, upload }: Session): Summary | undefined {
  if (!match || !ending) return undefined;
  const presence = match.presence();
  // The room's own record has the players' keys, and so their tallies.
  const finishers =
    room.state.results?.find((result) => result.match === match.header.body.match)?.players ??
    match.players.map((player, seat) => player && { name: player.name, hasLeft: presence[seat] === 'left' });
  return { ...rank(room, ending.result, finishers, match.seat), replay: upload };
}

function rank(room: Room, text: string | null, finishers: (Finisher | null)[], mySeat: number): Summary {
  const result = parseResult(text);
  const standings = (result?.scores ?? []).flatMap((score, seat): Standing[] => {
    const finisher = finishers[seat];
    if (!finisher) return [];
    const wins = room.state.players.find(({ key }) => key === finisher.key)?.tally?.wins ?? 0;
    const name = displayName(finisher.name, seat);
    return [{ seat, name, score, hasLeft: finisher.hasLeft, isMine: seat === mySeat, wins }];
  });
  standings.sort((a, b) => Number(a.hasLeft) - Number(b.hasLeft) || b.score - a.score);
  return { result, standings };
}
