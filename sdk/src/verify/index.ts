export type { Bundle } from '../game/bundle.js';
export { type FollowOptions, followMatch } from './follow-match.js';
export type { PublicView } from './live-views.js';
export { Playback } from './playback.js';
export { readReplay } from './read-replay.js';
export { inputAt, type LoggedAction, type Occupancy, type ReplayLog } from './replay-log.js';
export { type Report, type VerifyOptions, verifyReplay } from './verify-replay.js';
