export type { Body } from '../game/bodies.js';
export {
  type AnyGame,
  type BodyFields,
  defineGame,
  type EventFields,
  type Game,
  type GameAction,
  type GameRules,
  rulesFor,
  type Setup,
  type Step,
} from '../game/game.js';
export type { CommandOf, InputFields } from '../game/input.js';
export * as math from '../game/math.js';
export type { GamePlayer } from '../game/players.js';
export type { Presence } from '../game/presence.js';
export { Random } from '../game/random.js';
export type { Warning } from '../game/warning.js';
export type { GameEvent, LinkStatistics, Statistics } from '../generated/netcode.js';
export { GameModule } from './game-module.js';
export { Match } from './match.js';
export type { Ending, Impairment, MatchOptions, WatchOptions } from './types.js';
export { type Upload, uploadReplay } from './upload.js';
