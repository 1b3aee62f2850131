// All of planck, made deterministic, and what rolls it back.

export { cloneWorld } from './clone.js';
export { definePlanckGame, type PlanckGame } from './game.js';
// Last, since it must not be what loads planck.
export * from 'planck';
