// What the viewer and its worker say to each other.

import type { Body } from 'tickseal/match';
import type { ReplayLog } from 'tickseal/verify';
import type { Bounds } from './bounds.js';

export interface Start {
  log: ReplayLog;
  module: WebAssembly.Module;
  /** Before the log's last if the game is known to fail after it. */
  lastTick: number;
}

export interface Frame {
  tick: number;
  /** Those of the tick before, from which the bodies glide. */
  before: Body[];
  bodies: Body[];
  hash: string;
}

/** What the worker has found by playing the match up to a tick. */
export interface Scan {
  tick: number;
  isDone: boolean;
  /** The bounds of all that is drawn. */
  bounds: Bounds | null;
  /** From the worker, those since its last message. */
  events: (Body & { tick: number })[];
  /** The first checkpoints with another hash than the game's. */
  mismatch: { tick: number; seats: (number | null)[] } | null;
  result: string | null;
}

/** A frame is asked for only when none is under way, and only of a tick that has been scanned. */
export type ToWorker = { start: Start } | { frame: number };

export type FromWorker =
  { isLoaded: true } | { scan: Scan } | { frame: Frame } | { failure: { tick: number; message: string } };
