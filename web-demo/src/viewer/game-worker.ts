// Has the sandbox scan a replay once, part by part, and show the ticks that are wanted meanwhile.

import type { ReplayLog } from 'tickseal/verify';
import type { Answer, Frame, GameFile, Scan } from '../sandbox/messages.js';
import { type Breakdown, Sandbox } from '../sandbox/sandbox.js';

/** The scan has so many parts. A hang is placed to within one. */
const PARTS = 512;
/** So many are asked for at once, so that the worker does not wait while the page draws. */
const PARTS_AHEAD = 8;
/** A game that fails even where it did not before is given up. */
const MAX_RESTARTS = 3;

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
  /** Before the log's last if the game is known to fail after it. */
  #lastTick: number;
  #askedUpTo = 0;
  #wanted = 0;
  #isFrameAsked = false;
  #restarts = 0;

  constructor(
    private readonly log: ReplayLog,
    private readonly game: GameFile,
    private readonly onChange: () => void,
  ) {
    this.#lastTick = log.ticks;
    this.#launch();
  }

  /** The last tick that can be shown without a wait. */
  get readyUpTo(): number {
    return this.scan?.isDone || !this.#sandbox ? Infinity : (this.scan?.tick ?? 0);
  }

  /** Asks for a tick's frame, in place of any that is still wanted. */
  want(tick: number): void {
    this.#wanted = tick;
    if (!this.scan || this.#isFrameAsked || tick > this.readyUpTo) return;
    const shown = Math.min(tick, this.scan.tick);
    if (shown === this.frame?.tick) return;
    this.#isFrameAsked = true;
    this.#sandbox?.ask({ frame: shown });
  }

  close(): void {
    this.#sandbox?.close();
    this.#sandbox = null;
  }

  #launch(): void {
    [this.#askedUpTo, this.#isFrameAsked] = [0, false];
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
    this.want(this.#wanted);
    this.onChange();
  }

  #scanned(part: Scan): void {
    const events = this.scan?.events ?? [];
    events.push(...part.events);
    this.scan = { ...part, events, isDone: part.tick === this.#lastTick || part.result !== null };
    const stride = Math.ceil(this.#lastTick / PARTS);
    while (!this.scan.isDone && this.#askedUpTo < Math.min(part.tick + PARTS_AHEAD * stride, this.#lastTick)) {
      this.#askedUpTo = Math.min(this.#askedUpTo + stride, this.#lastTick);
      this.#sandbox?.ask({ scan: this.#askedUpTo });
    }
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
    this.#lastTick = Math.min(lastGoodTick, this.#lastTick);
    if (lastGoodTick >= 0 && this.#restarts++ < MAX_RESTARTS) this.#launch();
    else this.frame = null;
    this.onChange();
  }
}
