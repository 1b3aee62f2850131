import { colorOf } from '../arena/arena.js';

export const Palette = {
  background: 0x0b1020,
  crate: 0x3d4a6e,
  crateEdge: 0x6677a3,
  ball: 0xf1f5f9,
  gold: 0xfacc15,
  white: 0xffffff,
} as const;

export function seatColor(seat: number): number {
  return parseInt(colorOf(seat).css.slice(1), 16);
}
