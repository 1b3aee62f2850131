import type { RoomSettings } from '../generated/rooms.js';
import type { SeatKey } from './seat-key.js';
import type { Signaler } from './signaler.js';

export type { Player, RoomListing, RoomSettings, RoomState, Round, RoundResult } from '../generated/rooms.js';
export type { Rules, SignedHeader } from '../generated/sim.js';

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
