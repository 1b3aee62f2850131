import type { Match } from 'tickseal/match';
import { Kind, type Point, TICKS_PER_SECOND } from './arena.js';

/** Something that has just happened on the field, and is worth an effect. */
export interface EffectEvent extends Point {
  /** `no-goal` takes back a goal that was predicted. */
  what: 'goal' | 'no-goal' | 'dash';
  seat: number;
  worth: number;
}

/** An event older than this comes from catching up. */
const FRESH_SECONDS = 1.5;

export function isFresh(match: Match, tick: number): boolean {
  return match.time / 1000 - tick / TICKS_PER_SECOND <= FRESH_SECONDS;
}

/** Effects follow the prediction, since one that waited for its seal would feel late. */
export function watchEffectEvents(match: Match, listener: (event: EffectEvent) => void): void {
  match.on('event', ({ status, tick, kind, seat, x, y, value }) => {
    if (seat === null || document.hidden || !isFresh(match, tick)) return;
    const emit = (what: EffectEvent['what']): void => listener({ what, seat, x, y, worth: value });
    if (kind === Kind.score && status !== 'confirmed') emit(status === 'predicted' ? 'goal' : 'no-goal');
    if (kind === Kind.dash && status === 'predicted') emit('dash');
  });
}
