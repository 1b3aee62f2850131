// What follows from a room's state.

import type { RoomState } from './types.js';

/** The number of the round that `ready` and `start` are for. */
export function nextRound({ round, lastRound = 0 }: RoomState): number {
  return (round?.number ?? lastRound) + 1;
}

/** Whether the player with this key could have a seat now, unless the room is booked or has kicked it. */
export function hasSeatFor({ players, size, round, joinInProgress = false }: RoomState, key: string): boolean {
  const isKept = players.some((player) => player.key === key && !player.connected);
  return isKept || (players.length < size && (!round || round.isOver === true || joinInProgress));
}
