import { BODY_BYTES, NO_SEAT, SHAPE_BOX, SHAPE_CIRCLE, SHAPE_EVENT } from '../generated/sim.js';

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
}

export function decodeBodies(view: Uint8Array): Body[] {
  return Array.from({ length: view.length / BODY_BYTES }, (_, index): Body => {
    const data = new DataView(view.buffer, view.byteOffset + index * BODY_BYTES, BODY_BYTES);
    return {
      id: data.getUint32(0, true),
      kind: data.getUint16(4, true),
      shape: data.getUint8(6) === SHAPE_BOX ? 'box' : 'circle',
      seat: data.getUint8(7) === NO_SEAT ? null : data.getUint8(7),
      x: data.getFloat32(8, true),
      y: data.getFloat32(12, true),
      angle: data.getFloat32(16, true),
      halfWidth: data.getFloat32(20, true),
      halfHeight: data.getFloat32(24, true),
      value: data.getInt32(28, true),
    };
  });
}

export function encodeBodies(bodies: Partial<Body>[], events: Partial<Body>[]): Uint8Array {
  const data = new DataView(new ArrayBuffer((bodies.length + events.length) * BODY_BYTES));
  [...bodies, ...events].forEach((body, index) => {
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
    } = body;
    if (id !== id >>> 0 || kind !== (kind & 0xffff)) {
      throw new RangeError(
        `an id is a whole number below 2³², and a kind one below 65,536: not ${String(id)} and ${String(kind)}`,
      );
    }
    const start = index * BODY_BYTES;
    data.setUint32(start, id, true);
    data.setUint16(start + 4, kind, true);
    data.setUint8(start + 6, index >= bodies.length ? SHAPE_EVENT : shape === 'box' ? SHAPE_BOX : SHAPE_CIRCLE);
    data.setUint8(start + 7, seat ?? NO_SEAT);
    [x, y, angle, halfWidth, halfHeight].forEach((float, field) => data.setFloat32(start + 8 + 4 * field, float, true));
    data.setInt32(start + 28, value, true);
  });
  return new Uint8Array(data.buffer);
}
