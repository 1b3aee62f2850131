import { hexToBytes } from '@noble/hashes/utils.js';
import { TicksealError } from '../error.js';
import { type Body, decodeBodies } from '../game/bodies.js';
import {
  ABI_VERSION,
  AWAY,
  BODY_BYTES,
  LEFT,
  MAX_BODIES,
  MAX_RESULT_BYTES,
  PRESENT,
  SHAPE_EVENT,
} from '../generated/sim.js';
import { inputAt, type ReplayLog } from './replay-log.js';

/** The game module ABI. */
interface Exports {
  memory: WebAssembly.Memory;
  abi_version(): number;
  buffer(len: number): number;
  init(seats: number, tickMicros: number): number;
  step(): void;
  save(slot: number): void;
  load(slot: number): void;
  hash(): bigint;
  result(): number;
  view(): number;
}

/** The states that are kept, evenly over the match. A seek plays on from the nearest. */
const KEYFRAMES = 128;
const PRESENCE: Record<string, number | undefined> = { missing: PRESENT, away: AWAY, left: LEFT };
const MAX_VIEW_BYTES = MAX_BODIES * BODY_BYTES;
const SHAPE_OFFSET = 6;

/**
 * A replay in its game module, at any tick. Every call throws `game-failed` if the module does, and
 * the playback is then of no further use. Nothing stops a module that loops, so use it in a worker.
 */
export class Playback {
  readonly #log: ReplayLog;
  readonly #game: Exports;
  readonly #spacing: number;
  #tick = 0;
  #lastTick: number;
  #lastKeyframe = 0;

  /** Starts at tick 0. `module` must be the one that the log names. */
  static async start(log: ReplayLog, module: WebAssembly.Module): Promise<Playback> {
    try {
      return new Playback(log, (await WebAssembly.instantiate(module)).exports as unknown as Exports);
    } catch (cause) {
      throw failure('could not be started', cause);
    }
  }

  private constructor(log: ReplayLog, game: Exports) {
    this.#log = log;
    this.#game = game;
    this.#spacing = Math.max(1, Math.ceil(log.ticks / KEYFRAMES));
    this.#lastTick = log.ticks;
    if (game.abi_version() !== ABI_VERSION) throw new Error(`the module has ABI ${game.abi_version()}`);
    this.#write([...hexToBytes(log.seed), ...new TextEncoder().encode(log.options)]);
    const refusal = this.#text(game.init(log.names.length, log.tickMicros));
    if (refusal !== null) throw new Error(refusal);
    game.save(0);
  }

  get tick(): number {
    return this.#tick;
  }

  /** Goes to a tick, or to the end if the log or the game ends before it. Ticks not yet reached are played first. */
  seek(tick: number): void {
    this.#guard(() => {
      const target = Math.max(0, Math.min(Math.floor(tick), this.#lastTick));
      const keyframe = Math.min(Math.floor(target / this.#spacing), this.#lastKeyframe);
      if (target < this.#tick || keyframe * this.#spacing > this.#tick) {
        this.#game.load(keyframe);
        this.#tick = keyframe * this.#spacing;
      }
      while (this.#tick < Math.min(target, this.#lastTick)) this.#step();
    });
  }

  /** What there is to draw, and what happened in this tick. */
  view(): { bodies: Body[]; events: Body[] } {
    return this.#guard(() => {
      const bytes = this.#read(this.#game.view(), MAX_VIEW_BYTES);
      const all = decodeBodies(bytes);
      const isEvent = (index: number): boolean => bytes[index * BODY_BYTES + SHAPE_OFFSET] === SHAPE_EVENT;
      return { bodies: all.filter((_, index) => !isEvent(index)), events: all.filter((_, index) => isEvent(index)) };
    });
  }

  /** The state's hash, as checkpoints write it. */
  hash(): string {
    return this.#guard(() => BigInt.asUintN(64, this.#game.hash()).toString(16).padStart(16, '0'));
  }

  /** Null until the game is over. */
  result(): string | null {
    return this.#guard(() => this.#text(this.#game.result()));
  }

  #step(): void {
    const tick = ++this.#tick;
    this.#write(
      this.#log.inputs.flatMap((_, seat) => {
        const input = inputAt(this.#log, seat, tick);
        const presence = PRESENCE[input];
        return presence === undefined ? [PRESENT, input.length / 2, ...hexToBytes(input)] : [presence, 0];
      }),
    );
    this.#game.step();
    if (this.#game.result() !== 0) this.#lastTick = tick;
    if (tick === (this.#lastKeyframe + 1) * this.#spacing) this.#game.save(++this.#lastKeyframe);
  }

  #write(bytes: number[]): void {
    this.#read(bytes.length, Infinity).set(bytes);
  }

  #read(len: number, limit: number): Uint8Array {
    if (len >>> 0 > limit) throw new Error(`it gave ${len >>> 0} bytes, where the limit is ${limit}`);
    // First, since it may grow the memory and so replace its buffer.
    const start = this.#game.buffer(len) >>> 0;
    return new Uint8Array(this.#game.memory.buffer, start, len);
  }

  #text(len: number): string | null {
    return len === 0 ? null : new TextDecoder().decode(this.#read(len, MAX_RESULT_BYTES));
  }

  #guard<Value>(call: () => Value): Value {
    try {
      return call();
    } catch (cause) {
      throw failure(`failed at tick ${this.#tick}`, cause);
    }
  }
}

function failure(what: string, cause: unknown): TicksealError {
  return new TicksealError(
    'game-failed',
    `the game ${what}: ${cause instanceof Error ? cause.message : String(cause)}`,
    { cause },
  );
}
