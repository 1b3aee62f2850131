export type { Body } from './bodies.js';
export { GameModule } from './game-module.js';
export { type Ending, Match, type MatchOptions, type Presence, type Statistics } from './match.js';
export { type Upload, uploadReplay } from './upload.js';
