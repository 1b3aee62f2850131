// What the viewer and its worker say to each other.

import type { Body } from 'tickseal/match';
import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import type { Bounds } from '../viewer/bounds.js';
import type { LogTail } from './log-tail.js';

/** In one answer, so that a game with an event for everything cannot fill the page's memory. */
export const MAX_EVENTS = 400;

export interface GameFile {
  kind: 'module' | 'bundle';
  bytes: Uint8Array<ArrayBuffer>;
}

/** Whose view is shown: a seat's, with null a watcher's, or the whole picture. */
export type Viewpoint = number | null | 'all';

export interface Frame {
  tick: number;
  viewpoint: Viewpoint;
  /** Those of the tick before, from which the bodies glide. */
  before: Body[];
  bodies: Body[];
  /** JSON text, or null if the game has no `playerView`. Beside the whole picture it is a watcher's. */
  playerView: string | null;
  /** Whether the game shows its seats different things. */
  hasViews: boolean;
  hash: string;
}

/** What the worker has found by playing the match up to a tick. */
export interface Scan {
  tick: number;
  /** The bounds of all that is drawn. */
  bounds: Bounds | null;
  /** In an answer, those since the last one. */
  events: (Body & { tick: number })[];
  /** The first checkpoints with another hash than the game's. */
  mismatch: { tick: number; seats: (number | null)[] } | null;
  result: string | null;
}

/**
 * `start` is answered with the scan of tick 0. A scan goes on to the tick given, or to the game's end. A frame is
 * asked for only of a tick that has been scanned. `tail` is what a live match's log has gained since it was last sent.
 */
export type Request =
  | { start: { log: FullLog; game: GameFile } }
  | { scan: number; tail?: LogTail }
  | { frame: number; viewpoint: Viewpoint };

export type Answer = { scan: Scan } | { frame: Frame } | { failure: { tick: number; message: string } };

/** The event at which the frame has ended the worker: it sent the frame a message, or threw outside any request. */
export type Alarm = 'message' | 'error';
