// Checks the worker's answers, which a bundle can forge. Only copies of known fields reach the page.

import type { Body } from 'tickseal/match';
import {
  MAX_BODIES,
  MAX_PLAYER_VIEW_BYTES,
  MAX_RESULT_BYTES,
  MAX_SEATS,
  MAX_TICKS,
  NO_SEAT,
} from '../../../sdk/src/generated/sim.js';
import type { Bounds } from '../viewer/bounds.js';
import { type Answer, type Frame, MAX_EVENTS, type Request, type Scan, type Viewpoint } from './messages.js';

const MAX_MESSAGE_LENGTH = 400;
/** The worker writes a view's JSON anew, which may spell its numbers out. */
const MAX_JSON_LENGTH = 8 * MAX_PLAYER_VIEW_BYTES;

type Fields = Record<string, unknown>;

/** Throws unless `data` answers `request`. */
export function readAnswer(data: unknown, request: Request): Answer {
  const { failure, frame, scan } = fields(data);
  if (failure) {
    const { tick, message } = fields(failure);
    return { failure: { tick: whole(tick, MAX_TICKS), message: text(message, Infinity).slice(0, MAX_MESSAGE_LENGTH) } };
  }
  if ('frame' in request) return { frame: readFrame(fields(frame), request.frame, request.viewpoint) };
  return { scan: readScan(fields(scan), 'scan' in request ? request.scan : 0) };
}

function readFrame({ before, bodies, playerView, hasViews, hash }: Fields, tick: number, viewpoint: Viewpoint): Frame {
  return {
    tick,
    viewpoint,
    before: list(before, MAX_BODIES, readBody),
    bodies: list(bodies, MAX_BODIES, readBody),
    playerView: playerView === null ? null : text(playerView, MAX_JSON_LENGTH),
    hasViews: hasViews === true,
    hash: text(hash, 16),
  };
}

function readScan({ tick, bounds, events, mismatch, result }: Fields, lastTick: number): Scan {
  // Only the game's end stops a scan early, so every answer brings the last one nearer.
  check(tick === lastTick || result !== null);
  return {
    tick: whole(tick, lastTick),
    bounds: bounds === null ? null : readBounds(fields(bounds)),
    events: list(events, MAX_EVENTS, (event) => ({ ...readBody(event), tick: whole(fields(event).tick, lastTick) })),
    mismatch:
      mismatch === null
        ? null
        : {
            tick: whole(fields(mismatch).tick, lastTick),
            seats: list(fields(mismatch).seats, MAX_SEATS + 1, readSeat),
          },
    result: result === null ? null : text(result, MAX_RESULT_BYTES),
  };
}

function readBounds({ left, top, right, bottom }: Fields): Bounds {
  return { left: number(left), top: number(top), right: number(right), bottom: number(bottom) };
}

function readBody(body: unknown): Body {
  const { id, kind, shape, seat, x, y, angle, halfWidth, halfHeight, value } = fields(body);
  return {
    id: number(id),
    kind: whole(kind, 0xffff),
    shape: shape === 'box' ? 'box' : 'circle',
    seat: readSeat(seat),
    x: number(x),
    y: number(y),
    angle: number(angle),
    halfWidth: number(halfWidth),
    halfHeight: number(halfHeight),
    value: number(value),
  };
}

function readSeat(seat: unknown): number | null {
  return seat === null ? null : whole(seat, NO_SEAT);
}

function check(holds: boolean): asserts holds {
  if (!holds) throw new TypeError('this is no answer to the request');
}

function fields(value: unknown): Fields {
  check(typeof value === 'object' && value !== null);
  return value as Fields;
}

function list<Item>(value: unknown, most: number, read: (item: unknown) => Item): Item[] {
  check(Array.isArray(value) && value.length <= most);
  // Unlike `map`, it reads the holes too.
  return Array.from(value as unknown[], read);
}

function number(value: unknown): number {
  check(typeof value === 'number');
  return value;
}

function whole(value: unknown, most: number): number {
  check(typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= most);
  return value;
}

function text(value: unknown, most: number): string {
  check(typeof value === 'string' && value.length <= most);
  return value;
}
