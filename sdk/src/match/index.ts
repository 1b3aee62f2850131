export { type BodyFields, defineGame, type EventFields, type Game, rulesFor, type Setup, type Step } from '../game/game.js';
export * as math from '../game/math.js';
export { Random } from '../game/random.js';
export type { Body } from './bodies.js';
export { GameModule } from './game-module.js';
export { Match } from './match.js';
export type { Ending, GameEvent, Impairment, LinkStatistics, MatchOptions, Presence, Statistics, Warning } from './types.js';
export { type Upload, uploadReplay } from './upload.js';
