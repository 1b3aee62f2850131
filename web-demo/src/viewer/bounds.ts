import type { Body } from 'tickseal/match';

/** In the game's own units. The y axis points down. */
export interface Bounds {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** The least bounds round `bounds` and `bodies`. A body that is nowhere is left out. */
export function enclose(bounds: Bounds | null, bodies: Body[]): Bounds | null {
  for (const { shape, x, y, angle, halfWidth, halfHeight } of bodies) {
    const [cos, sin] = [Math.abs(Math.cos(angle)), Math.abs(Math.sin(angle))];
    const across = Math.abs(shape === 'circle' ? halfWidth : halfWidth * cos + halfHeight * sin);
    const down = Math.abs(shape === 'circle' ? halfWidth : halfWidth * sin + halfHeight * cos);
    if (!Number.isFinite(x + y + across + down)) continue;
    const { left = Infinity, top = Infinity, right = -Infinity, bottom = -Infinity } = bounds ?? {};
    bounds = {
      left: Math.min(left, x - across),
      top: Math.min(top, y - down),
      right: Math.max(right, x + across),
      bottom: Math.max(bottom, y + down),
    };
  }
  return bounds;
}
