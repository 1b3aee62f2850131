// The page's end of the worker that runs the game.

import type { ReplayLog } from 'tickseal/verify';
import type { Frame, FromWorker, Start, Scan, ToWorker } from './messages.js';

/** A game that is silent for this long is taken to loop. */
const TIMEOUT_MS = 8000;
/** A game that fails even where it did not before is given up. */
const MAX_RESTARTS = 3;

export class GameWorker {
  /** The newest that has come, which may be of another tick than the one wanted. */
  frame: Frame | null = null;
  scan: Scan | null = null;
  /** Why the game is not shown to the end of the log, or at all. */
  failure: string | null = null;
  readonly #start: Start;
  readonly #onChange: () => void;
  #worker: Worker | null = null;
  #watchdog?: ReturnType<typeof setTimeout>;
  #wanted = 0;
  #asked: number | null = null;
  #restarts = 0;

  constructor(log: ReplayLog, module: WebAssembly.Module, onChange: () => void) {
    this.#start = { log, module, lastTick: log.ticks };
    this.#onChange = onChange;
    this.#launch();
  }

  /** The last tick that can be shown without a wait. */
  get readyUpTo(): number {
    return this.scan?.isDone || !this.#worker ? Infinity : (this.scan?.tick ?? 0);
  }

  /** Asks for a tick's frame, in place of any that is still wanted. */
  want(tick: number): void {
    this.#wanted = tick;
    if (!this.scan || this.#asked !== null || tick > this.readyUpTo) return;
    const shown = Math.min(tick, this.scan.tick);
    if (shown === this.frame?.tick) return;
    this.#asked = shown;
    this.#post({ frame: shown });
    this.#watch();
  }

  close(): void {
    clearTimeout(this.#watchdog);
    this.#worker?.terminate();
    this.#worker = null;
  }

  #launch(): void {
    this.scan = this.#asked = null;
    this.#worker = new Worker(new URL('replay-worker.js', import.meta.url), { type: 'module' });
    this.#worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.#receive(data);
    this.#worker.onerror = () => this.#fail(-1, 'the viewer could not be loaded: reload the page');
    this.#post({ start: this.#start });
  }

  #post(message: ToWorker): void {
    this.#worker?.postMessage(message);
  }

  #receive(message: FromWorker): void {
    if ('failure' in message) return this.#fail(message.failure.tick - 1, message.failure.message);
    if ('frame' in message) [this.frame, this.#asked] = [message.frame, null];
    if ('scan' in message) {
      const events = this.scan?.events ?? [];
      events.push(...message.scan.events);
      this.scan = { ...message.scan, events };
    }
    this.#watch();
    this.want(this.#wanted);
    this.#onChange();
  }

  #watch(): void {
    clearTimeout(this.#watchdog);
    if (!this.#worker || (this.scan?.isDone && this.#asked === null)) return;
    const last = this.scan?.tick ?? -1;
    const message = last < 0 ? 'the game hangs at its start' : `the game hangs after tick ${last}`;
    this.#watchdog = setTimeout(() => this.#fail(last, message), TIMEOUT_MS);
  }

  /** A module that has trapped is of no further use, so another shows the ticks before. */
  #fail(lastGoodTick: number, message: string): void {
    this.close();
    this.failure ??= message;
    this.#start.lastTick = lastGoodTick;
    if (lastGoodTick >= 0 && this.#restarts++ < MAX_RESTARTS) this.#launch();
    this.#onChange();
  }
}
