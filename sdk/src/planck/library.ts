// The order of these imports matters.
import { restoreMath } from './exact-math.js';
import { Rot, World } from 'planck';
import { sin } from '../game/math.js';
import { withWatch } from '../game/watch.js';

restoreMath();

// A step reads the clock, for planck's statistics only. A game may also call it itself, as for substeps.
// eslint-disable-next-line @typescript-eslint/unbound-method -- it is given its `this` below
const { step } = World.prototype;
World.prototype.step = function (...args) {
  withWatch(false, () => step.apply(this, args));
};

export * from 'planck';

/** False if planck was loaded before this module, and so computes with the browser's own `Math`. */
export function isPlanckExact(): boolean {
  // Here `sin` is far from the true sine.
  return new Rot(1e300).s === sin(1e300);
}
