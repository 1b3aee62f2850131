/** Ticks of a live match come in bursts, so a viewer that follows it stays this far behind the newest. */
const LIVE_MARGIN_MS = 250;
/** Further behind than this, it leaps ahead. */
const MAX_LIVE_LAG_MS = 1000;

/** Where in a match the viewer is, and how fast it moves on. */
export class Playhead {
  /** In ticks. While playing it has a fraction. */
  position = 0;
  speed = 1;
  /** Whether `ticks` is still growing. */
  isLive = false;
  #movedAt: number | null = null;
  #isFollowing = false;

  constructor(
    public ticks: number,
    readonly tickMs: number,
  ) {}

  /** The tick that is under way. */
  get tick(): number {
    return Math.ceil(this.position);
  }

  get isPlaying(): boolean {
    return this.#movedAt !== null;
  }

  /** Whether it keeps up with a live match. */
  get isFollowing(): boolean {
    return this.isLive && this.#isFollowing;
  }

  play(): void {
    if (this.position >= this.ticks && !this.isLive) this.position = 0;
    this.#movedAt = performance.now();
  }

  /** Goes to the present of a live match, and stays there until the next pause or seek. */
  follow(): void {
    if (!this.isLive) return;
    this.seek(this.ticks - LIVE_MARGIN_MS / this.tickMs);
    this.play();
    this.#isFollowing = true;
  }

  pause(): void {
    this.position = this.tick;
    this.#movedAt = null;
    this.#isFollowing = false;
  }

  seek(tick: number): void {
    this.#isFollowing = false;
    this.position = Math.max(0, Math.min(this.ticks, Math.round(tick) || 0));
  }

  /** Takes on a log's new length, which is less than before if ticks were taken back. */
  resize(ticks: number, isLive: boolean): void {
    [this.ticks, this.isLive, this.position] = [ticks, isLive, Math.min(this.position, ticks)];
    // The newest tick is not late, however long a tick is.
    if (this.isFollowing && (ticks - 1 - this.position) * this.tickMs > MAX_LIVE_LAG_MS) this.follow();
  }

  /** Moves on with the clock, but waits at `limit`. */
  advance(limit: number): void {
    if (this.#movedAt === null) return;
    const now = performance.now();
    // A tab that was hidden goes on from where it was.
    const elapsedMs = Math.min(now - this.#movedAt, 250);
    this.#movedAt = now;
    const speed = this.isFollowing ? 1 : this.speed;
    this.position = Math.max(
      this.position,
      Math.min(this.position + (elapsedMs * speed) / this.tickMs, limit, this.ticks),
    );
    if (this.position < this.ticks) return;
    if (this.isLive) this.#isFollowing = true;
    else this.pause();
  }
}
