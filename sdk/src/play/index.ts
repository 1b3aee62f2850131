export { play, type Session } from './session.js';
export type { NamedGame, Phase, PlayOptions, Status } from './types.js';
