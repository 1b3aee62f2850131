import { TicksealError } from '../error.js';
import { CLOSE_FEED_COMPLETE, type FeedUpdate } from '../generated/netcode.js';
import type { SignedHeader } from '../generated/sim.js';
import { loadNetcode } from '../match/game-module.js';
import { FeedLines, Session } from '../match/generated/netcode.js';
import { WatchSocket } from '../match/watch-socket.js';
import { LiveViews, type PublicView } from './live-views.js';
import { LogBuilder } from './log-builder.js';
import type { FullLog } from './replay-log.js';

/** Longer than the server looks for a match. A page cannot see why a WebSocket was not opened. */
const OPEN_TIMEOUT_MS = 20_000;

export interface FollowOptions {
  /**
   * Called at tick 0 and whenever ticks have come. It gets the same `log` as long as that only grows, and a `Playback`
   * follows it. When sealed ticks have been taken back it gets another, which needs a new `Playback`.
   */
  onLog(log: FullLog, header: SignedHeader): void;
  /** Called in place of `onLog` for a secret match, whenever its view has changed. Without it, such a match is refused. */
  onView?(view: PublicView, header: SignedHeader): void;
  /** Stops following. The promise then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * Follows a match that is being played, from its start, and resolves at its end. The log has no checkpoints and no
 * close. Rejects with `refused` if the match cannot be watched, is not running, or is cut short.
 */
export async function followMatch(server: string | URL, matchId: string, options: FollowOptions): Promise<void> {
  const { signal } = options;
  await loadNetcode();
  signal?.throwIfAborted();
  let live: LiveLog | LiveViews | undefined;
  let settle!: { resolve(): void; reject(error: unknown): void };
  const ended = new Promise<void>((resolve, reject) => (settle = { resolve, reject }));
  // At once, since the socket may deliver more before the promise's reaction runs.
  const fail = (error: unknown): void => {
    socket.close();
    settle.reject(error);
  };
  const guarded = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      fail(error);
    }
  };
  const socket = new WatchSocket(new URL(server), matchId, {
    open: (header) =>
      guarded(() => {
        clearTimeout(timeout);
        // After a reconnection the feed starts again, and what has been read of it is skipped.
        if (live) return;
        if (header.body.secret) return void (live = followViews(header, options, fail));
        live = new LiveLog(header, (log) => options.onLog(log, header));
        options.onLog(live.log, header);
      }),
    receive: (bytes) => guarded(() => live?.add(bytes)),
    refused: (code, reason) =>
      code === CLOSE_FEED_COMPLETE ? settle.resolve() : fail(new TicksealError('refused', reason)),
  });
  const timeout = setTimeout(
    () => fail(new TicksealError('unreachable', 'the server cannot be reached, or has no room for another watcher')),
    OPEN_TIMEOUT_MS,
  );
  const abort = (): void => fail(signal?.reason);
  signal?.addEventListener('abort', abort);
  try {
    await ended;
  } finally {
    clearTimeout(timeout);
    signal?.removeEventListener('abort', abort);
    socket.close();
    live?.free();
  }
}

function followViews(header: SignedHeader, options: FollowOptions, fail: (error: unknown) => void): LiveViews {
  if (!options.onView) throw new TicksealError('refused', 'this match is secret, so it has no log until it ends');
  const session = asReplay(() => Session.watch(JSON.stringify(header), undefined, '{}'));
  return new LiveViews(session, header, { show: (view) => options.onView?.(view, header), fail });
}

/** Turns a match's feed into a log. */
class LiveLog {
  readonly #builder: LogBuilder;
  readonly #feed: FeedLines;

  constructor(
    header: SignedHeader,
    private readonly onLog: (log: FullLog) => void,
  ) {
    this.#builder = asReplay(() => new LogBuilder(JSON.stringify({ header })));
    this.#feed = asReplay(() => new FeedLines(JSON.stringify(header)));
  }

  get log(): FullLog {
    return this.#builder.log;
  }

  add(bytes: Uint8Array): void {
    const hasChanged = asReplay(() => {
      const { after, lines } = JSON.parse(this.#feed.push(bytes)) as FeedUpdate;
      const isCut = after < this.log.ticks;
      if (isCut) this.#builder.cutBack(after);
      // There is no file yet, so there are no line numbers.
      for (const line of lines.split('\n')) if (line) this.#builder.add(line, 0);
      return isCut || lines !== '';
    });
    if (hasChanged) this.onLog(this.log);
  }

  free(): void {
    this.#feed.free();
  }
}

function asReplay<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : String(cause);
    throw new TicksealError('bad-replay', `the server has sent something that is no match (${why})`, { cause });
  }
}
