import { AWAY, PRESENT } from '../generated/sim.js';

export type Presence = 'present' | 'away' | 'left';

/** From the ABI's numbering. */
export function presenceOf(code: number): Presence {
  return code === PRESENT ? 'present' : code === AWAY ? 'away' : 'left';
}
