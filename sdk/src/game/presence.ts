import { AWAY, PRESENT } from '../generated/sim.js';

/** A seat is `empty` until somebody has had it, and `left` from when its player goes until a newcomer takes it. */
export type Presence = 'present' | 'away' | 'left' | 'empty';

/** From the ABI's numbering, in which an empty seat has left. */
export function presenceOf(code: number): Presence {
  return code === PRESENT ? 'present' : code === AWAY ? 'away' : 'left';
}
