// Remembers how far a key has come in its last round, so that a reloaded page knows what is left to do.

import type { Round, SeatKey } from '../rooms/index.js';

export interface Progress {
  isFinished?: boolean;
  /** The id of the occupant as which this player has left the round. Coming back takes a new admission. */
  leftAs?: number;
}

/** Node and sandboxed frames have no storage. */
const inMemory = new WeakMap<SeatKey, string>();

export function recordProgress(key: SeatKey, round: Round, { isFinished, leftAs }: Progress): void {
  // A finished round is stored as its start alone, which an older build of the page understands too.
  const text = isFinished ? `${round.startMs}` : `${round.startMs} ${leftAs ?? ''}`;
  try {
    sessionStorage.setItem(storageName(key), text);
  } catch {
    inMemory.set(key, text);
  }
}

export function progressIn(key: SeatKey, round: Round): Progress {
  const [startMs, leftAs] = (inMemory.get(key) ?? stored(key) ?? '').split(' ');
  if (startMs !== `${round.startMs}`) return {};
  return { isFinished: leftAs === undefined, leftAs: leftAs ? Number(leftAs) : undefined };
}

function stored(key: SeatKey): string | null {
  try {
    return sessionStorage.getItem(storageName(key));
  } catch {
    return null;
  }
}

function storageName(key: SeatKey): string {
  return `tickseal/finished/${key.publicKey}`;
}
