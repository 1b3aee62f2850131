import type { RoomErrorCode } from './generated/rooms.js';

/** Why something failed. The server's codes are listed in the rooms API's documentation. */
export type ErrorCode =
  // From the server.
  | RoomErrorCode
  // From the SDK.
  | 'unreachable'
  | 'refused'
  | 'closed'
  | 'timeout'
  | 'ice-failed'
  | 'command-too-long'
  | 'action-too-large'
  | 'bad-action'
  | 'too-many-actions'
  | 'match-over'
  | 'bad-replay'
  | 'forged'
  | 'game-failed';

/** Everything that the SDK throws. `message` is fit to show to a player. */
export class TicksealError extends Error {
  override readonly name = 'TicksealError';
  /** With `version-mismatch`, the version of the game that the room plays, if that is what differs. */
  declare readonly roomVersion?: string;

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
