// Generated from crates/rooms by `UPDATE_GENERATED=1 cargo test -p tickseal-rooms typescript`.

import type { Rules, SignedHeader } from '../rooms/match-header.js';

export const PROTOCOL = 1;
export const PREFIX = 'tickseal/rooms/';
export const CODE_ALPHABET = '23456789ABCDEFGHJKLMNPQRSTUVWXYZ';
export const CODE_LENGTH = 10;
export const MAX_ROOM_SIZE = 64;
export const MAX_LABEL_CHARS = 64;
export const MAX_NAME_CHARS = 32;
export const MAX_REQUEST_BYTES = 65536;
export const MAX_ROOM_METADATA_BYTES = 4096;
export const MAX_PLAYER_METADATA_BYTES = 512;
export const MAX_MATCH_SEATS = 16;
export const SEAT_KEPT_MS = 60000;
export const COUNTDOWN_MS = 3000;

export type Verb =
  | 'time'
  | 'challenge'
  | 'list'
  | 'create'
  | 'join'
  | 'quickMatch'
  | 'send'
  | 'signal'
  | 'ready'
  | 'setPlayer'
  | 'setRoom'
  | 'kick'
  | 'leave';

export type RoomErrorCode =
  | 'bad-request'
  | 'version-mismatch'
  | 'rate-limited'
  | 'too-many-rooms'
  | 'too-many-matches'
  | 'server-stopping'
  | 'unavailable'
  | 'no-such-room'
  | 'code-taken'
  | 'room-full'
  | 'in-progress'
  | 'kicked'
  | 'not-invited'
  | 'booking-over'
  | 'replaced'
  | 'bad-proof'
  | 'already-in-room'
  | 'not-in-room'
  | 'not-host'
  | 'no-such-seat';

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
  players: Array<Player>;
  round: Round | null;
}

export interface RoomListing {
  code: string;
  version: string;
  size: number;
  players: number;
  metadata: unknown;
}

export interface Welcome {
  seat: number;
  room: RoomState;
}

export interface Incoming {
  from: number;
  data: unknown;
}
