const SAMPLES_KEPT = 24;
/** How much faster or slower than true time the clock runs while it corrects itself. */
const SLEW = 0.01;
/** An error past this, as after the machine has slept, is corrected at once. */
const STEP_MS = 1000;

interface Sample {
  roundTrip: number;
  offset: number;
}

/** The server's time, from a monotonic local clock and samples of the difference. */
export class Clock {
  readonly #local: () => number;
  #samples: Sample[] = [];
  #target = 0;
  #offset = 0;
  #lastRead = 0;

  constructor(local: () => number = () => performance.now()) {
    this.#local = local;
  }

  /** In Unix milliseconds. */
  now(): number {
    const local = this.#local();
    const most = (local - this.#lastRead) * SLEW;
    this.#offset += Math.max(-most, Math.min(most, this.#target - this.#offset));
    this.#lastRead = local;
    return local + this.#offset;
  }

  /** Asks the server for its time once. The shortest recent round trip has the least error, and wins. */
  async sample(ask: () => Promise<number>): Promise<void> {
    const sent = this.#local();
    const server = await ask();
    const roundTrip = this.#local() - sent;
    const offset = server - (sent + roundTrip / 2);

    this.now();
    const isFarOff = Math.abs(offset - this.#target) > STEP_MS + roundTrip / 2;
    this.#samples = [...(isFarOff ? [] : this.#samples.slice(1 - SAMPLES_KEPT)), { roundTrip, offset }];
    this.#target = this.#samples.reduce((best, next) => (next.roundTrip <= best.roundTrip ? next : best)).offset;
    if (isFarOff) this.settle();
  }

  /** Jumps to the best estimate. For times when nothing depends on the clock yet. */
  settle(): void {
    this.#offset = this.#target;
  }
}
