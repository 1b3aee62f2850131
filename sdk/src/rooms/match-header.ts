// The parts of a replay's first line that a room's players read.

/** What a room's matches are. */
export interface Rules {
  /** Who seals and who simulates. */
  mode: 'mesh' | 'refereed' | 'hosted';
  /** The SHA-256 of a game module that the server has, or `script:NAME` for a TypeScript game. */
  module: string;
  /** Passed to the game as they are. */
  options: string;
  /** The length of a tick. */
  tickMicros: number;
  /** How long after a tick's time the sealer waits for a command. */
  deadlineMs: number;
}

/** The terms of a match, as the server signed them, or the page that keeps the room. */
export interface SignedHeader {
  body: {
    match: string;
    rules: Rules;
    /** The seat that seals first, or null if the server does. */
    sealer: number | null;
    seats: { key: string; name: string; user: string; authenticated: boolean }[];
    startMs: number;
  };
  signature: string;
}
