import type { SeatKey } from './seat-key.js';
import type { Signaler } from './signaler.js';

export type { Player, RoomListing, RoomSettings, RoomState, Round } from '../generated/rooms.js';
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
