// Has the sandbox scan a replay once, part by part, and show the ticks that are wanted meanwhile.

import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import { tailOf } from '../sandbox/log-tail.js';
import { type Answer, type Frame, type GameFile, MAX_EVENTS, type Scan, type Viewpoint } from '../sandbox/messages.js';
import { type Breakdown, Sandbox } from '../sandbox/sandbox.js';

/** The scan has so many parts. A hang is placed to within one. */
const PARTS = 512;
/** So many are asked for at once, so that the worker does not wait while the page draws. */
const PARTS_AHEAD = 8;
/** In ticks. A live match is shown only once it is scanned to the present, and each part costs a round trip. */
const MIN_LIVE_PART = 120;
/** A game that fails even where it did not before is given up. */
const MAX_RESTARTS = 3;
/** A live match is scanned in any number of parts, and keeps no more events than a stored one. */
const MAX_KEPT_EVENTS = PARTS * MAX_EVENTS;

const BREAKDOWNS: Record<Exclude<Breakdown, 'silence'>, string> = {
  'not-loaded': "the viewer's sandbox could not be loaded: reload the page, and see that no proxy adds a policy to it",
  message: 'the game was stopped, since it sends messages of its own',
  error: 'the game was stopped, since it throws outside its own functions',
};

export interface Progress extends Scan {
  isDone: boolean;
}

export class GameWorker {
  /** The newest that has come, which may be of another tick than the one wanted. */
  frame: Frame | null = null;
  scan: Progress | null = null;
  /** Why the game is not shown to the end of the log, or at all. */
  failure: string | null = null;
  #sandbox: Sandbox | null = null;
  /** The game is known to fail after this tick. */
  #lastGoodTick = Infinity;
  /** The last tick in the sandbox's copy of the log. */
  #sentUpTo = 0;
  #askedUpTo = 0;
  #wanted: [tick: number, viewpoint: Viewpoint] = [0, 'all'];
  #isFrameAsked = false;
  #restarts = 0;

  constructor(
    private readonly log: FullLog,
    readonly game: GameFile,
    private readonly isLive: boolean,
    private readonly onChange: () => void,
  ) {
    this.#launch();
  }

  get #lastTick(): number {
    return Math.min(this.log.ticks, this.#lastGoodTick);
  }

  /** The last tick that can be shown without a wait. */
  get readyUpTo(): number {
    return this.scan?.isDone || !this.#sandbox ? Infinity : (this.scan?.tick ?? 0);
  }

  /** Asks for a tick's frame, in place of any that is still wanted. */
  want(tick: number, viewpoint: Viewpoint): void {
    this.#wanted = [tick, viewpoint];
    if (!this.scan || this.#isFrameAsked || tick > this.readyUpTo) return;
    const shown = Math.min(tick, this.scan.tick);
    if (shown === this.frame?.tick && viewpoint === this.frame.viewpoint) return;
    this.#isFrameAsked = true;
    this.#sandbox?.ask({ frame: shown, viewpoint });
  }

  /** Asks for the next parts. Call it when a live match's log has grown. */
  scanOn(): void {
    const { scan, log } = this;
    const stride = Math.max(Math.ceil(this.#lastTick / PARTS), this.isLive ? MIN_LIVE_PART : 0);
    while (scan && !scan.isDone && this.#askedUpTo < Math.min(scan.tick + PARTS_AHEAD * stride, this.#lastTick)) {
      this.#askedUpTo = Math.min(this.#askedUpTo + stride, this.#lastTick);
      const tail = this.#sentUpTo < log.ticks ? tailOf(log, this.#sentUpTo) : undefined;
      this.#sentUpTo = log.ticks;
      this.#sandbox?.ask({ scan: this.#askedUpTo, tail });
    }
  }

  close(): void {
    this.#sandbox?.close();
    this.#sandbox = null;
  }

  #launch(): void {
    [this.#askedUpTo, this.#sentUpTo, this.#isFrameAsked] = [0, this.log.ticks, false];
    this.#sandbox = new Sandbox({
      answered: (answer) => this.#receive(answer),
      brokeDown: (why) => this.#brokeDown(why),
    });
    this.#sandbox.ask({ start: { log: this.log, game: this.game } });
  }

  #receive(answer: Answer): void {
    if ('failure' in answer) return this.#fail(answer.failure.tick - 1, answer.failure.message);
    if ('frame' in answer) [this.frame, this.#isFrameAsked] = [answer.frame, false];
    else this.#scanned(answer.scan);
    this.want(...this.#wanted);
    this.onChange();
  }

  #scanned(part: Scan): void {
    const events = this.scan?.events ?? [];
    events.push(...part.events);
    events.splice(0, events.length - MAX_KEPT_EVENTS);
    const endTick = this.isLive ? this.#lastGoodTick : this.#lastTick;
    this.scan = { ...part, events, isDone: part.tick === endTick || part.result !== null };
    this.scanOn();
  }

  #brokeDown(why: Breakdown): void {
    if (why !== 'silence') return this.#fail(-1, BREAKDOWNS[why]);
    const last = this.scan?.tick ?? -1;
    this.#fail(last, last < 0 ? 'the game hangs at its start' : `the game hangs after tick ${last}`);
  }

  /** A game that has failed is of no further use, so another shows the ticks before. */
  #fail(lastGoodTick: number, message: string): void {
    this.close();
    this.failure ??= message;
    this.scan = null;
    this.#lastGoodTick = Math.min(lastGoodTick, this.#lastGoodTick);
    if (lastGoodTick >= 0 && this.#restarts++ < MAX_RESTARTS) this.#launch();
    else this.frame = null;
    this.onChange();
  }
}
