// Runs a replay's game for the viewer, and answers each request once.
//
// A bundle shares this worker's globals, so once one is loaded the page believes nothing that comes from here.

import type { Body } from 'tickseal/match';
import { type Bundle, Playback } from 'tickseal/verify';
import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import { enclose } from '../viewer/bounds.js';
import { append } from './log-tail.js';
import {
  type Answer,
  type Frame,
  type GameFile,
  MAX_EVENTS,
  type Request,
  type Scan,
  type Viewpoint,
} from './messages.js';

/** A replay that is scanned once from its start, and is shown at any tick in between. */
class Replay {
  readonly #scan: Scan = { tick: -1, bounds: null, events: [], mismatch: null, result: null };
  #nextClaim = 0;
  #hasViews = false;

  constructor(
    readonly log: FullLog,
    readonly playback: Playback,
  ) {}

  scanTo(lastTick: number): Scan {
    const [{ log, playback }, scan] = [this, this.#scan];
    scan.events = [];
    while (scan.tick < lastTick && scan.result === null) {
      const tick = ++scan.tick;
      playback.seek(tick);
      const { bodies, events } = playback.view();
      for (const event of events.slice(0, MAX_EVENTS - scan.events.length)) scan.events.push({ ...drawn(event), tick });
      let hash: string | undefined;
      for (let claim; (claim = log.checkpoints[this.#nextClaim]) && claim.tick <= tick; this.#nextClaim++) {
        if ((scan.mismatch?.tick ?? tick) !== tick || claim.state === (hash ??= playback.hash())) continue;
        scan.mismatch = { tick, seats: [...new Set([...(scan.mismatch?.seats ?? []), claim.seat])] };
      }
      scan.result = tick > 0 ? playback.result() : null;
      if (tick === lastTick || scan.result !== null) scan.bounds = enclose(scan.bounds, bodies);
    }
    return scan;
  }

  frameAt(tick: number, viewpoint: Viewpoint): Frame {
    const { playback } = this;
    const seat = viewpoint === 'all' ? undefined : viewpoint;
    playback.seek(tick - 1);
    const before = playback.view(seat).bodies.map(drawn);
    playback.seek(tick);
    const json = playback.playerView(seat ?? null);
    return {
      tick,
      viewpoint,
      before,
      bodies: playback.view(seat).bodies.map(drawn),
      playerView: json === undefined ? null : JSON.stringify(json),
      hasViews: (this.#hasViews ||= playback.hasViews),
      hash: playback.hash(),
    };
  }
}

/** Without the game's own data, which may be large and is not drawn. */
function drawn({ id, kind, shape, seat, x, y, angle, halfWidth, halfHeight, value }: Body): Body {
  return { id, kind, shape, seat, x, y, angle, halfWidth, halfHeight, value };
}

async function load({ kind, bytes }: GameFile): Promise<Bundle | WebAssembly.Module> {
  if (kind === 'module') return WebAssembly.compile(bytes);
  // As on the server. Each line would cost the page's thread some time.
  for (const name of Object.keys(console)) Object.assign(console, { [name]: () => undefined });
  const url = URL.createObjectURL(new Blob([bytes], { type: 'text/javascript' }));
  const { tickseal } = (await import(url)) as { tickseal?: Bundle };
  if (!tickseal) throw new Error('it exports no game');
  return tickseal;
}

let replay: Replay | undefined;

async function answer(request: Request): Promise<Answer> {
  try {
    if ('start' in request) {
      const { log, game } = request.start;
      const loaded = await load(game).catch((cause: unknown) => {
        throw new Error(`the ${game.kind} could not be loaded: ${String(cause).replace(/^Error: /, '')}`);
      });
      replay = new Replay(log, await Playback.start(log, loaded));
    }
    if ('frame' in request) return { frame: replay!.frameAt(request.frame, request.viewpoint) };
    if ('scan' in request && request.tail) append(replay!.log, request.tail);
    return { scan: replay!.scanTo('scan' in request ? request.scan : 0) };
  } catch (error) {
    return { failure: { tick: replay?.playback.tick ?? 0, message: (error as Error).message } };
  }
}

onmessage = ({ ports: [port] }) => {
  port!.onmessage = async ({ data }: MessageEvent<Request>) => port!.postMessage(await answer(data));
  port!.postMessage(null);
};
