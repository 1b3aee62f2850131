export { checkGame, type CheckOptions, type CheckReport } from './check-game.js';
export { playMatch } from './play-match.js';
export type { Bot, Desync, Join, PlayedMatch, PlayOptions, Turn } from './types.js';
