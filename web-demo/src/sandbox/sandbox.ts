// Where the viewer runs a game: a worker in a sandboxed frame.
//
// The frame's opaque origin keeps the game from the page, its storage and its cookies, and the frame's Content
// Security Policy keeps it from the network. The worker has both from the frame, and a thread of its own to loop in.

import { readAnswer } from './answers.js';
import type { Alarm, Answer, Request } from './messages.js';

/** A game that is silent for this long is taken to loop. */
const TIMEOUT_MS = 8000;
/** Firefox has no event for a frame that it has refused to load. */
const LOAD_TIMEOUT_MS = 30_000;

/** Why a sandbox has closed itself. */
export type Breakdown = Alarm | 'not-loaded' | 'silence';

export interface Listener {
  answered(answer: Answer): void;
  brokeDown(why: Breakdown): void;
}

export class Sandbox {
  readonly #frame = document.createElement('iframe');
  readonly #requests = new MessageChannel();
  readonly #alarms = new MessageChannel();
  /** Oldest first, which is the order of the answers. */
  readonly #unanswered: Request[] = [];
  readonly #listener: Listener;
  #isLoaded = false;
  #watchdog?: ReturnType<typeof setTimeout>;

  constructor(listener: Listener) {
    this.#listener = listener;
    this.#requests.port1.onmessage = ({ data }) => this.#receive(data);
    this.#requests.port1.onmessageerror = () => this.#breakDown('message');
    this.#alarms.port1.onmessage = ({ data }: MessageEvent<Alarm>) => this.#breakDown(data);
    // Never `allow-same-origin`, which would give the game the operator's token.
    this.#frame.sandbox.add('allow-scripts');
    Object.assign(this.#frame, { src: '/v1/assets/replay-sandbox.html', hidden: true });
    this.#frame.onload = () => {
      this.#frame.onload = null;
      // An opaque origin has no name to address it by.
      this.#frame.contentWindow?.postMessage(null, '*', [this.#requests.port2, this.#alarms.port2]);
    };
    document.body.append(this.#frame);
    this.#watchdog = setTimeout(() => this.#breakDown('not-loaded'), LOAD_TIMEOUT_MS);
  }

  ask(request: Request): void {
    this.#requests.port1.postMessage(request);
    if (this.#unanswered.push(request) === 1 && this.#isLoaded) this.#watch();
  }

  /** Ends the worker, whatever it is doing. */
  close(): void {
    clearTimeout(this.#watchdog);
    for (const { port1 } of [this.#requests, this.#alarms]) {
      port1.onmessage = port1.onmessageerror = null;
      port1.close();
    }
    this.#frame.remove();
  }

  #receive(data: unknown): void {
    // The worker's first message only says that it runs.
    if (!this.#isLoaded) {
      this.#isLoaded = true;
      return this.#watch();
    }
    const request = this.#unanswered.shift();
    if (!request) return this.#breakDown('message');
    let answer: Answer;
    try {
      answer = readAnswer(data, request);
    } catch {
      return this.#breakDown('message');
    }
    this.#watch();
    this.#listener.answered(answer);
  }

  #watch(): void {
    clearTimeout(this.#watchdog);
    if (this.#unanswered.length > 0) this.#watchdog = setTimeout(() => this.#breakDown('silence'), TIMEOUT_MS);
  }

  #breakDown(why: Breakdown): void {
    this.close();
    this.#listener.brokeDown(this.#isLoaded ? why : 'not-loaded');
  }
}
