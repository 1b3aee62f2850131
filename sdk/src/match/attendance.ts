// Which match a seat has begun or finished, across reloads.

import type { Room, Round } from '../rooms/index.js';

const begun = new WeakSet<Round>();

/** Whether the seat may have played in `round` before. It must then not repeat or contradict itself. */
export function begin(room: Room, round: Round): boolean {
  const isResumed = begun.has(round) || round.startMs === room.roundAtEntry?.startMs;
  begun.add(round);
  return isResumed;
}

export function finish(room: Room, round: Round): void {
  try {
    sessionStorage.setItem(storageKey(room), `${round.startMs}`);
  } catch {
    // A sandboxed frame has no storage, and so no key to come back with.
  }
}

export function interruptedRound(room: Room): Round | null {
  const round = room.roundAtEntry;
  if (!round?.header || begun.has(round) || round.startMs !== room.state.round?.startMs) return null;
  try {
    return sessionStorage.getItem(storageKey(room)) === `${round.startMs}` ? null : round;
  } catch {
    return round;
  }
}

function storageKey(room: Room): string {
  return `tickseal/finished/${room.key.publicKey}`;
}
