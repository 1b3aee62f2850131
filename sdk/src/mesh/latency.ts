const INTERVAL_MS = 1000;
/** How much of a new sample goes into the estimate. */
const WEIGHT = 0.25;
const [PING, PONG] = ['?', '!'];

/** Measures one link's round trip, with pings on a channel of their own. */
export class Latency {
  roundTripMs?: number;
  #timer?: ReturnType<typeof setInterval>;

  constructor(private readonly send: (text: string) => void) {}

  start(): void {
    const ping = (): void => this.send(PING + performance.now());
    this.#timer = setInterval(ping, INTERVAL_MS);
    ping();
  }

  receive(text: string): void {
    const sentAt = Number(text.slice(1));
    if (text.startsWith(PING)) return this.send(PONG + sentAt);
    const sample = performance.now() - sentAt;
    if (sample >= 0) this.roundTripMs = sample * WEIGHT + (this.roundTripMs ?? sample) * (1 - WEIGHT);
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
