import type { Engine } from '../game/module-engine.js';

/** So many states are kept, besides that of tick 0. */
const KEYFRAMES = 128;

/** States that are saved evenly over a match, also over one that goes on growing. A seek plays on from the nearest. */
export class Keyframes {
  readonly #game: Engine;
  #spacing: number;
  /** The slot of each, which is `#spacing` ticks after the one before. */
  #slots: number[] = [];
  readonly #freeSlots = Array.from({ length: KEYFRAMES + 1 }, (_, slot) => slot);

  /** `game` is at tick 0, and `ticks` is the match's length as far as it is known. */
  constructor(game: Engine, ticks: number) {
    this.#game = game;
    this.#spacing = Math.max(1, Math.ceil(ticks / KEYFRAMES));
    this.reached(0);
  }

  /** Saves the game's state if `tick` is the next to be kept. */
  reached(tick: number): void {
    if (tick !== this.#slots.length * this.#spacing) return;
    const slot = this.#freeSlots.shift();
    if (slot === undefined) return this.#thinOut();
    this.#game.save(slot);
    this.#slots.push(slot);
  }

  /** The last tick that is kept, up to `tick`. */
  lastUpTo(tick: number): number {
    return Math.min(Math.floor(tick / this.#spacing), this.#slots.length - 1) * this.#spacing;
  }

  /** Takes a tick that `lastUpTo` gave. */
  load(tick: number): void {
    this.#game.load(this.#slots[tick / this.#spacing]!);
  }

  /** Keeps every second one. The tick that was due has an odd index, so it is not among them. */
  #thinOut(): void {
    this.#freeSlots.push(...this.#slots.filter((_, index) => index % 2 === 1));
    this.#slots = this.#slots.filter((_, index) => index % 2 === 0);
    this.#spacing *= 2;
  }
}
