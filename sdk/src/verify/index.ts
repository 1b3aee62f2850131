export type { Bundle } from '../game/bundle.js';
export { Playback } from './playback.js';
export { inputAt, readReplay, type ReplayLog } from './replay-log.js';
export { type Report, type VerifyOptions, verifyReplay } from './verify-replay.js';
