export { Playback } from './playback.js';
export { inputAt, readReplay, type ReplayLog } from './replay-log.js';
