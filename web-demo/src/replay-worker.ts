// Runs a replay's game for the viewer, apart from the page, which ends it if the game hangs.
//
// It plays the match through once, to scan it, and answers requests for frames in between.

import { Playback } from 'tickseal/verify';
import { enclose } from './viewer/bounds.js';
import type { Frame, FromWorker, Start, Scan, ToWorker } from './viewer/messages.js';

/** The scan reports in so many parts. A hang is placed to within one. */
const PARTS = 512;
const SLICE_MS = 12;
/** In one part, so that a game with an event for everything cannot fill the page's memory. */
const MAX_EVENTS = 400;

let wanted: number | null = null;
let wake = (): void => undefined;

function post(message: FromWorker): void {
  postMessage(message);
}

/** Lets pending messages be handled, without the minimum delay that timers have. */
function yieldToMessages(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve)).finally(() => port1.close());
}

function* scan(playback: Playback, { log, lastTick }: Start): Generator<Scan, void> {
  const stride = Math.max(1, Math.ceil(lastTick / PARTS));
  const part: Scan = { tick: 0, isDone: false, bounds: null, events: [], mismatch: null, result: null };
  let next = 0;
  for (let tick = 0; !part.isDone; tick++) {
    playback.seek(tick);
    const { bodies, events } = playback.view();
    if (part.events.length < MAX_EVENTS) part.events.push(...events.map((event) => ({ ...event, tick })));
    for (let claim; (claim = log.checkpoints[next]) && claim.tick <= tick; next++) {
      if ((part.mismatch?.tick ?? tick) === tick && claim.state !== playback.hash())
        (part.mismatch ??= { tick, seats: [] }).seats.push(claim.seat);
    }
    part.result = tick > 0 ? playback.result() : null;
    part.isDone = tick === lastTick || part.result !== null;
    if (tick % stride === 0 || part.isDone) {
      part.bounds = enclose(part.bounds, bodies);
      yield { ...part, tick };
      part.events = [];
    }
  }
}

function frameAt(playback: Playback, tick: number): Frame {
  playback.seek(tick - 1);
  const before = playback.view().bodies;
  playback.seek(tick);
  return { tick, before, bodies: playback.view().bodies, hash: playback.hash() };
}

async function run(start: Start): Promise<void> {
  let playback: Playback | undefined;
  try {
    playback = await Playback.start(start.log, start.module);
    const parts = scan(playback, start);
    for (let isDone = false; ;) {
      if (wanted !== null) post({ frame: frameAt(playback, wanted) });
      wanted = null;
      if (isDone) await new Promise<void>((resolve) => (wake = resolve));
      for (const until = performance.now() + SLICE_MS; !isDone && performance.now() < until;) {
        const part = parts.next().value;
        if (part) post({ scan: part });
        isDone = part?.isDone ?? true;
      }
      if (!isDone) await yieldToMessages();
    }
  } catch (error) {
    post({ failure: { tick: playback?.tick ?? 0, message: (error as Error).message } });
  }
}

onmessage = ({ data }: MessageEvent<ToWorker>) => {
  if ('start' in data) return void run(data.start);
  wanted = data.frame;
  wake();
};
post({ isLoaded: true });
