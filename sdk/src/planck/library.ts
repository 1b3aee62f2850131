// The order of these imports matters.
import { restoreMath } from './exact-math.js';
import { Rot } from 'planck';
import { sin } from '../game/math.js';

restoreMath();

export * from 'planck';

/** False if planck was loaded before this module, and so computes with the browser's own `Math`. */
export function isPlanckExact(): boolean {
  // Here `sin` is far from the true sine.
  return new Rot(1e300).s === sin(1e300);
}
