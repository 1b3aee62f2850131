export { type ErrorCode, TicksealError } from '../error.js';
export { Room } from './room.js';
export { SeatKey } from './seat-key.js';
export type * from './types.js';
