import { hexToBytes } from '@noble/hashes/utils.js';
import { TicksealError } from '../error.js';
import { type Body, decodeView } from '../game/bodies.js';
import { type Bundle, scriptOf } from '../game/bundle.js';
import type { AnyGame } from '../game/game.js';
import { type Engine, moduleEngine } from '../game/module-engine.js';
import { withPlayers } from '../game/records.js';
import {
  ABI_VERSION,
  AWAY,
  BODY_BYTES,
  LEFT,
  MAX_BODIES,
  MAX_RESULT_BYTES,
  PRESENT,
  SCRIPT_PREFIX,
} from '../generated/sim.js';
import { Keyframes } from './keyframes.js';
import { inputAt, type ReplayLog } from './replay-log.js';

const PRESENCE: Record<string, number | undefined> = { missing: PRESENT, away: AWAY, left: LEFT };
const MAX_VIEW_BYTES = MAX_BODIES * BODY_BYTES;

/**
 * A replay in its game, at any tick. The log may grow meanwhile. Every call throws `game-failed` if the game does, and
 * the playback is then of no further use. Nothing stops a game that loops, and a bundle can do whatever the page can.
 */
export class Playback<State = unknown> {
  readonly #log: ReplayLog;
  readonly #game: Engine;
  readonly #keyframes: Keyframes;
  /** A game of ABI 1 is not told who plays, and so cannot have an empty seat or a newcomer. */
  readonly #knowsPlayers: boolean;
  #tick = 0;
  /** The tick at which the game is over, once that has been reached. */
  #endTick = Infinity;

  /** Starts at tick 0. Rejects with `version-mismatch` if the log names another game. */
  static start<State>(log: ReplayLog, game: AnyGame<State>): Promise<Playback<State>>;
  /** Starts at tick 0. A module must be the one that the log names, which only its file's hash can show. */
  static start<State = unknown>(log: ReplayLog, game: Bundle | WebAssembly.Module): Promise<Playback<State>>;
  static async start(log: ReplayLog, game: AnyGame | Bundle | WebAssembly.Module): Promise<Playback> {
    const createEngine = engineFactory(log, game);
    let engine: Engine | undefined;
    try {
      return new Playback(log, (engine = await createEngine()));
    } catch (cause) {
      throw failure('could not be started', engine?.failure ?? cause);
    }
  }

  private constructor(log: ReplayLog, game: Engine) {
    this.#log = log;
    this.#game = game;
    const abi = game.abi_version();
    if (!(abi >= 1 && abi <= ABI_VERSION)) throw new Error(`it has ABI ${abi}`);
    this.#knowsPlayers = abi > 1;
    this.#write([...hexToBytes(log.seed), ...new TextEncoder().encode(log.options)]);
    const refusal = this.#text(game.init(log.names.length, log.tickMicros));
    if (refusal !== null) throw new Error(refusal);
    this.#keyframes = new Keyframes(game, log.ticks);
  }

  get tick(): number {
    return this.#tick;
  }

  /** A TypeScript game's state at `tick`, to read and not to keep: a seek changes or replaces it. A module has none. */
  get state(): State {
    return this.#game.state as State;
  }

  /** Goes to a tick, or to the end if the log or the game ends before it. Ticks not yet reached are played first. */
  seek(tick: number): void {
    this.#guard(() => {
      const target = Math.max(0, Math.min(Math.floor(tick), this.#log.ticks, this.#endTick));
      const keyframe = this.#keyframes.lastUpTo(target);
      if (target < this.#tick || keyframe > this.#tick) {
        this.#keyframes.load(keyframe);
        this.#tick = keyframe;
      }
      while (this.#tick < Math.min(target, this.#endTick)) this.#step();
    });
  }

  /** What there is to draw, and what happened in this tick. */
  view(): { bodies: Body[]; events: Body[] } {
    return this.#guard(() => decodeView(this.#read(this.#game.view(), MAX_VIEW_BYTES)));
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
    if (this.#game.result() !== 0) this.#endTick = tick;
    this.#keyframes.reached(tick);
  }

  /** Passes the argument of `init` or `step`, with the players who sit down at this tick. */
  #write(argument: number[]): void {
    const [{ occupants, names }, bytes] = [this.#log, Uint8Array.from(argument)];
    if (!occupants) return this.#game.write(bytes);
    const arrivals = occupants.filter(({ joinedAt }) => joinedAt === this.#tick);
    if (this.#knowsPlayers) return this.#game.write(withPlayers(bytes, arrivals));
    if (arrivals.length !== (this.#tick === 0 ? names.length : 0))
      throw new Error('it has ABI 1, which knows neither empty seats nor players who join late');
    this.#game.write(bytes);
  }

  #read(len: number, limit: number): Uint8Array {
    if (len >>> 0 > limit) throw new Error(`it gave ${len >>> 0} bytes, where the limit is ${limit}`);
    return this.#game.read(len);
  }

  #text(len: number): string | null {
    return len === 0 ? null : new TextDecoder().decode(this.#read(len, MAX_RESULT_BYTES));
  }

  #guard<Value>(call: () => Value): Value {
    try {
      return call();
    } catch (cause) {
      throw failure(`failed at tick ${this.#tick}`, this.#game.failure ?? cause);
    }
  }
}

/** Throws unless `game` can be the one that the log names. */
function engineFactory(log: ReplayLog, game: AnyGame | Bundle | WebAssembly.Module): () => Engine | Promise<Engine> {
  const mismatch = (other: string): TicksealError =>
    new TicksealError(
      'version-mismatch',
      `the replay is of ${log.module}, not of ${other}: use the game that it was played with`,
    );
  if (game instanceof WebAssembly.Module) {
    if (log.module.startsWith(SCRIPT_PREFIX)) throw mismatch('a wasm module');
    return () => moduleEngine(game);
  }
  const { id, createEngine } = scriptOf(game);
  if (id !== log.module) throw mismatch(id);
  return createEngine;
}

function failure(what: string, cause: unknown): TicksealError {
  return new TicksealError(
    'game-failed',
    `the game ${what}: ${cause instanceof Error ? cause.message : String(cause)}`,
    { cause },
  );
}
