export { checkGame, type CheckOptions, type CheckReport } from './check-game.js';
export { playMatch } from './play-match.js';
export type { Bot, Desync, PlayedMatch, PlayOptions, Turn } from './types.js';
