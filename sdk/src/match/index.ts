export type { Body } from './bodies.js';
export { GameModule } from './game-module.js';
export { Match } from './match.js';
export type { Ending, GameEvent, Impairment, LinkStatistics, MatchOptions, Presence, Statistics } from './types.js';
export { type Upload, uploadReplay } from './upload.js';
