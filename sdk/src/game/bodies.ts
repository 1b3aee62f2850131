import { BODY_BYTES, NO_SEAT, SHAPE_BOX, SHAPE_CIRCLE, SHAPE_EVENT } from '../generated/sim.js';
import { splitData, withData } from './body-data.js';

const SHAPE_OFFSET = 6;

/** One thing to draw, as the game's `view` gives it. */
export interface Body {
  /** The same from tick to tick. */
  id: number;
  /** What it is, in the game's own numbering. */
  kind: number;
  shape: 'circle' | 'box';
  seat: number | null;
  x: number;
  y: number;
  /** In radians. */
  angle: number;
  /** A circle's radius. */
  halfWidth: number;
  halfHeight: number;
  /** A number of the game's choice, such as a score. */
  value: number;
  /**
   * Any JSON of a TypeScript game's choice, such as a name or an inventory. If all bodies together have over 64 KiB, or
   * one has a cycle or a BigInt, that view has no data, and the console says why.
   */
  data?: unknown;
}

/** All that a view holds: its bodies, and any events among them. */
export function decodeBodies(view: Uint8Array): Body[] {
  const { records, data } = splitData(view);
  return Array.from({ length: records.length / BODY_BYTES }, (_, index): Body => {
    const record = new DataView(records.buffer, records.byteOffset + index * BODY_BYTES, BODY_BYTES);
    const shape = record.getUint8(SHAPE_OFFSET);
    const body: Body = {
      id: record.getUint32(0, true),
      kind: record.getUint16(4, true),
      shape: shape === SHAPE_BOX ? 'box' : 'circle',
      seat: record.getUint8(7) === NO_SEAT ? null : record.getUint8(7),
      x: record.getFloat32(8, true),
      y: record.getFloat32(12, true),
      angle: record.getFloat32(16, true),
      halfWidth: record.getFloat32(20, true),
      halfHeight: record.getFloat32(24, true),
      value: record.getInt32(28, true),
    };
    if (shape !== SHAPE_EVENT && data?.has(body.id)) body.data = data.get(body.id);
    return body;
  });
}

/** What a view has to draw, and what happened in its tick. */
export function decodeView(view: Uint8Array): { bodies: Body[]; events: Body[] } {
  const all = decodeBodies(view);
  const isEvent = (index: number): boolean => view[index * BODY_BYTES + SHAPE_OFFSET] === SHAPE_EVENT;
  return { bodies: all.filter((_, index) => !isEvent(index)), events: all.filter((_, index) => isEvent(index)) };
}

/** In `hosted` this is interpreted for every snapshot, so it allocates nothing for a body without data. */
export function encodeBodies(bodies: Partial<Body>[], events: Partial<Body>[]): Uint8Array {
  const all = [...bodies, ...events];
  const view = new Uint8Array(all.length * BODY_BYTES);
  // Faster there than a DataView, and little-endian wherever a browser runs.
  const [words, floats] = [new Int32Array(view.buffer), new Float32Array(view.buffer)];
  let hasData = false;
  for (let index = 0; index < all.length; index++) {
    const {
      id = 0,
      kind = 0,
      shape,
      seat,
      x = 0,
      y = 0,
      angle = 0,
      halfWidth = 0,
      halfHeight = halfWidth,
      value = 0,
      data,
    } = all[index]!;
    if (id !== id >>> 0 || kind !== (kind & 0xffff)) {
      throw new RangeError(
        `an id is a whole number below 2³², and a kind one below 65,536: not ${String(id)} and ${String(kind)}`,
      );
    }
    const start = index * (BODY_BYTES / 4);
    const isEvent = index >= bodies.length;
    const shapeCode = isEvent ? SHAPE_EVENT : shape === 'box' ? SHAPE_BOX : SHAPE_CIRCLE;
    words[start] = id;
    words[start + 1] = kind | (shapeCode << 16) | ((seat ?? NO_SEAT) << 24);
    floats[start + 2] = x;
    floats[start + 3] = y;
    floats[start + 4] = angle;
    floats[start + 5] = halfWidth;
    floats[start + 6] = halfHeight;
    words[start + 7] = value;
    if (data !== undefined) hasData = true;
  }
  return hasData ? withData(view, bodies) : view;
}
