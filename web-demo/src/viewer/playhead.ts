/** Where in a match the viewer is, and how fast it moves on. */
export class Playhead {
  /** In ticks. While playing it has a fraction. */
  position = 0;
  speed = 1;
  #movedAt: number | null = null;

  constructor(
    readonly ticks: number,
    readonly tickMs: number,
  ) {}

  /** The tick that is under way. */
  get tick(): number {
    return Math.ceil(this.position);
  }

  get isPlaying(): boolean {
    return this.#movedAt !== null;
  }

  play(): void {
    if (this.position >= this.ticks) this.position = 0;
    this.#movedAt = performance.now();
  }

  pause(): void {
    this.position = this.tick;
    this.#movedAt = null;
  }

  seek(tick: number): void {
    this.position = Math.max(0, Math.min(this.ticks, Math.round(tick) || 0));
  }

  /** Moves on with the clock, but waits at `limit`. */
  advance(limit: number): void {
    if (this.#movedAt === null) return;
    const now = performance.now();
    // A tab that was hidden goes on from where it was.
    const elapsedMs = Math.min(now - this.#movedAt, 250);
    this.#movedAt = now;
    this.position = Math.max(
      this.position,
      Math.min(this.position + (elapsedMs * this.speed) / this.tickMs, limit, this.ticks),
    );
    if (this.position >= this.ticks) this.pause();
  }
}
