import type { Signaler } from '../signaler.js';
import { busSignaler } from './signaler.js';

/** Rooms among the tabs of one browser and origin, with no server at all. For development. */
export function localSignaler(): Signaler {
  return busSignaler((topic, subscriber) => {
    const channel = new BroadcastChannel(`tickseal/${topic}`);
    channel.onmessage = ({ data }: MessageEvent<string>) => subscriber.receive(data);
    return Promise.resolve({ publish: (text) => channel.postMessage(text), close: () => channel.close() });
  });
}
