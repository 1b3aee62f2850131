// Remembers which match a seat has started or finished, so that a reloaded page can resume it.

import type { Room, Round } from '../rooms/index.js';

const started = new WeakSet<Round>();

/** Returns whether the seat may have played in `round` before. It must then not repeat or contradict itself. */
export function markStarted(room: Room, round: Round): boolean {
  const isResumed = started.has(round) || round.startMs === room.roundAtEntry?.startMs;
  started.add(round);
  return isResumed;
}

export function markFinished(room: Room, round: Round): void {
  try {
    sessionStorage.setItem(storageKey(room), `${round.startMs}`);
  } catch {
    // A sandboxed frame has no storage, and so no key to come back with.
  }
}

export function interruptedRound(room: Room): Round | null {
  const round = room.roundAtEntry;
  if (!round?.header || started.has(round) || round.startMs !== room.state.round?.startMs) return null;
  try {
    return sessionStorage.getItem(storageKey(room)) === `${round.startMs}` ? null : round;
  } catch {
    return round;
  }
}

function storageKey(room: Room): string {
  return `tickseal/finished/${room.key.publicKey}`;
}
