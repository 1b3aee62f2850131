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

const BODY_BYTES = 32;
const NO_SEAT = 255;

export function decodeBodies(view: Uint8Array): Body[] {
  return Array.from({ length: view.length / BODY_BYTES }, (_, index): Body => {
    const data = new DataView(view.buffer, view.byteOffset + index * BODY_BYTES, BODY_BYTES);
    return {
      id: data.getUint32(0, true),
      kind: data.getUint16(4, true),
      shape: data.getUint8(6) === 1 ? 'box' : 'circle',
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
