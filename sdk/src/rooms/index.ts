export { type ErrorCode, TicksealError } from '../error.js';
export { deepstreamSignaler } from './bus/deepstream.js';
export { type FirebaseSdk, firebaseSignaler } from './bus/firebase.js';
export { localSignaler } from './bus/local.js';
export { busSignaler } from './bus/signaler.js';
export type { Bus, Subscriber, Subscription } from './bus/topic.js';
export { Room } from './room.js';
export { SeatKey } from './seat-key.js';
export type { Signaler } from './signaler.js';
export type {
  EntryOptions,
  Login,
  Player,
  RankedOptions,
  RoomListing,
  RoomSettings,
  RoomState,
  Round,
  RoundResult,
  Rules,
  ServerOptions,
  SignedHeader,
} from './types.js';
