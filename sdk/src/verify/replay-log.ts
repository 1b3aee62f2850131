/** One player's time in one seat. */
export interface Occupancy {
  seat: number;
  name: string;
  user: string;
  /** JSON text. */
  metadata: string;
  /** The first tick that counts for this player, or 0 for one who was there from the start. */
  joinedAt: number;
  /** The first tick at which the player has left. */
  leftAt: number | null;
}

/** A move, a chat line or a purchase. */
export interface LoggedAction {
  /** The tick in which the game gets it. */
  tick: number;
  seat: number;
  /** JSON text. */
  value: string;
}

/** What a replay says was played. Nothing in it has been checked. */
export interface ReplayLog {
  /** A game module's SHA-256, or `script:` and the name of a TypeScript game. */
  module: string;
  options: string;
  /** 32 bytes, in hexadecimal. Empty in a secret match's file that does not reveal the share that it committed to. */
  seed: string;
  /** For a secret match, the server's commitment, and the seats that added a share to the seed. */
  secret?: { commitment: string; shares: number[] } | null;
  tickMicros: number;
  /** Null in a plain command log. */
  mode: string | null;
  /** By seat, the name of its last occupant. Empty if nobody has sat there. */
  names: string[];
  /** Who sat where and when, in the order in which they came. */
  occupants?: Occupancy[];
  /** The SHA-256 of the TypeScript game's bundle, if the header names one. */
  bundle?: string | null;
  ticks: number;
  /** By seat. An input holds from its tick until the next one's. */
  inputs: { tick: number; input: string }[][];
  /** In the order in which the game gets them. */
  actions?: LoggedAction[];
  /** The state hashes that are claimed: by a seat, or with null by the server or a plain log's writer. */
  checkpoints: { tick: number; seat: number | null; state: string }[];
  /** The line of each tick's seal, from tick 1. It places a report's `lines` in the match. */
  sealLines: number[];
  /** Whether it ends with a close. A replay without one is cut off or unfinished, and a plain log never has one. */
  isClosed: boolean;
  /** Why the file was not read to its end, if it was not. */
  flaw: string | null;
}

/** A log that this SDK has read. A `ReplayLog` that a program made for itself may lack the optional fields. */
export type FullLog = Required<ReplayLog>;

/** A command in hexadecimal, `missing`, `away` or `left`. An empty seat has `left`, and tick 0 the empty command. */
export function inputAt(log: ReplayLog, seat: number, tick: number): string {
  const runs = log.inputs[seat] ?? [];
  return runs[countUpTo(runs, tick) - 1]?.input ?? '';
}

/** How many of a list, which is in the order of its ticks, are at or before `tick`. */
export function countUpTo(list: readonly { tick: number }[], tick: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((list[middle]?.tick ?? 0) <= tick) low = middle + 1;
    else high = middle;
  }
  return low;
}
