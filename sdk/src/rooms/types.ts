import type { TicksealError } from '../error.js';
import type { RoomSettings } from '../generated/rooms.js';
import type { SeatKey } from './seat-key.js';
import type { Signaler } from './signaler.js';

export type { Player, RoomListing, RoomSettings, RoomState, Round, RoundResult } from '../generated/rooms.js';
export type { Rules, SignedHeader } from '../generated/sim.js';

/** Credentials, or a function that is asked for them at each connection. */
export type Login = object | (() => object | Promise<object>);

export interface ServerOptions {
  /** The tickseal server, such as `https://play.example`. By default, the one that served the SDK or the page. */
  server?: string | URL;
  /** How players find each other. By default, through the hub of `server`. */
  signaler?: Signaler;
  /** What the hub's login takes, or a function that gives it for each connection, such as `deviceLogin()`. */
  login?: Login;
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

export interface RankedOptions extends EntryOptions {
  /** The ladder's name. */
  ladder: string;
  /** Leaves the queue, and rejects with `closed`. It does nothing once the room is being joined. */
  signal?: AbortSignal;
  /** Called on entering the queue, and with the reason on dropping out of it for a while. */
  onQueue?: (interruption?: TicksealError) => void;
}

/** Which room to enter, and as what. */
export interface Entry {
  code?: string;
  room?: RoomSettings;
  /** Follows the room without a seat. */
  watch?: boolean;
  /** The seat to take. By default, the lowest that is free. */
  seat?: number;
  /** Any JSON. A quick match meets only those with an equal one. */
  filter?: unknown;
}

/** What the host may change. All but `public` and `metadata` wait until no match is being played. */
export interface RoomChange extends Partial<Omit<RoomSettings, 'rules' | 'startAfterMs'>> {
  /** Take the place of the options in the room's rules. An object is sent as JSON. */
  options?: string | object;
}
