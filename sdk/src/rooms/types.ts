import type { SeatKey } from './seat-key.js';
import type { Signaler } from './signaler.js';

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

export interface RoomSettings {
  /** The number of seats. A round starts when all are taken and ready. */
  size: number;
  /** Whether `Room.list` shows it. */
  public?: boolean;
  metadata?: unknown;
  /** With these, each round is a match, and gets a signed header. */
  rules?: Rules;
}

export interface Player {
  seat: number;
  name: string;
  /** The id of the player's login. It proves nothing unless `authenticated`. */
  user: string;
  authenticated: boolean;
  key: string | null;
  metadata: unknown;
  ready: boolean;
  connected: boolean;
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

export interface Round {
  /** Counted from 1. */
  number: number;
  /** When it starts, on the clock of `Room.now`. */
  startMs: number;
  header: SignedHeader | null;
}

export interface RoomState {
  code: string;
  game: string;
  version: string;
  size: number;
  public: boolean;
  metadata: unknown;
  rules: Rules | null;
  host: number;
  players: Player[];
  round: Round | null;
}

export interface RoomListing {
  code: string;
  version: string;
  size: number;
  players: number;
  metadata: unknown;
}

export interface ServerOptions {
  /** The tickseal server, such as `https://play.example`. By default, the one that served the SDK or the page. */
  server?: string | URL;
  /** How players find each other. By default, through the hub of `server`. */
  signaler?: Signaler;
  /** What the hub's login takes. */
  login?: object;
  /** Rooms of other games are never offered or joined. */
  game: string;
  /** Nor are those of another version. */
  version?: string;
}

export interface EntryOptions extends ServerOptions {
  /** What the other players see. */
  name?: string;
  metadata?: unknown;
  /** By default, `SeatKey.forThisTab()`. */
  key?: SeatKey;
}
