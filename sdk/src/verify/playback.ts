import { hexToBytes } from '@noble/hashes/utils.js';
import { TicksealError } from '../error.js';
import { type Body, decodeView } from '../game/bodies.js';
import { type Bundle, scriptOf } from '../game/bundle.js';
import type { AnyGame } from '../game/game.js';
import { type Engine, moduleEngine } from '../game/module-engine.js';
import { withRecords } from '../game/records.js';
import {
  ABI_VERSION,
  AWAY,
  BODY_BYTES,
  LEFT,
  MAX_BODIES,
  MAX_PLAYER_VIEW_BYTES,
  MAX_RESULT_BYTES,
  NO_SEAT,
  NO_VIEW,
  PRESENT,
  SCRIPT_PREFIX,
} from '../generated/sim.js';
import { Keyframes } from './keyframes.js';
import { countUpTo, inputAt, type ReplayLog } from './replay-log.js';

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
  /** A game of ABI 1 is told of no players, actions or secrets, and has one view for all. */
  readonly #hasAbi2: boolean;
  #tick = 0;
  /** The tick at which the game is over, once that has been reached. */
  #endTick = Infinity;

  /** Starts at tick 0. Rejects with `version-mismatch` if the log names another game, and `bad-replay` if it has no seed. */
  static start<State>(log: ReplayLog, game: AnyGame<State>): Promise<Playback<State>>;
  /** Starts at tick 0. A module must be the one that the log names, which only its file's hash can show. */
  static start<State = unknown>(log: ReplayLog, game: Bundle | WebAssembly.Module): Promise<Playback<State>>;
  static async start(log: ReplayLog, game: AnyGame | Bundle | WebAssembly.Module): Promise<Playback> {
    const createEngine = engineFactory(log, game);
    if (!log.seed)
      throw new TicksealError('bad-replay', 'the match was secret, and this file does not reveal its seed');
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
    this.#hasAbi2 = abi > 1;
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

  /** Whether the game has views for its seats at this tick, as bodies or as JSON. */
  get hasViews(): boolean {
    return this.playerView(null) !== undefined || this.#guard(() => this.#viewFor(null) !== undefined);
  }

  /**
   * What there is to draw, and what happened in this tick: all of it, what `seat` saw, or with null what a watcher saw.
   * Events are public, so a seat gets a watcher's.
   */
  view(seat?: number | null): { bodies: Body[]; events: Body[] } {
    return this.#guard(() => {
      if (seat === undefined) return this.#wholeView();
      const watched = this.#viewFor(null) ?? this.#wholeView();
      return seat === null ? watched : { ...watched, bodies: (this.#viewFor(seat) ?? this.#wholeView()).bodies };
    });
  }

  /** The game's `playerView` for `seat`, or with null for a watcher. Undefined if it has none. */
  playerView(seat: number | null): unknown {
    return this.#guard(() => {
      const len = (this.#hasAbi2 && this.#game.player_view?.(this.#seenAs(seat))) || 0;
      const json = this.#text(len, MAX_PLAYER_VIEW_BYTES);
      return json === null ? undefined : (JSON.parse(json) as unknown);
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

  #wholeView(): { bodies: Body[]; events: Body[] } {
    return decodeView(this.#read(this.#game.view(), MAX_VIEW_BYTES));
  }

  #viewFor(seat: number | null): { bodies: Body[]; events: Body[] } | undefined {
    const len = this.#hasAbi2 ? this.#game.view_for?.(this.#seenAs(seat)) : undefined;
    return len === undefined || len === NO_VIEW ? undefined : decodeView(this.#read(len, MAX_VIEW_BYTES));
  }

  /** As in a match, a seat that is empty or has left sees what a watcher does. */
  #seenAs(seat: number | null): number {
    const [{ occupants, names }, tick] = [this.#log, this.#tick];
    const isSeated = occupants?.some((it) => it.seat === seat && it.joinedAt <= tick && tick < (it.leftAt ?? Infinity));
    return seat !== null && (isSeated ?? seat in names) ? seat : NO_SEAT;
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

  /** Passes the argument of `init` or `step`, with the players who sit down at this tick, and its actions. */
  #write(argument: number[]): void {
    const [{ occupants, names, actions: all = [], secret }, tick] = [this.#log, this.#tick];
    const bytes = Uint8Array.from(argument);
    const arrivals = occupants?.filter(({ joinedAt }) => joinedAt === tick);
    const actions = all.slice(countUpTo(all, tick - 1), countUpTo(all, tick));
    if (this.#hasAbi2)
      return this.#game.write(withRecords(bytes, { arrivals, actions, isSecret: tick === 0 && !!secret }));
    if (secret) throw new Error('it has ABI 1, which can keep no secret');
    if (arrivals && arrivals.length !== (tick === 0 ? names.length : 0))
      throw new Error('it has ABI 1, which knows neither empty seats nor players who join late');
    this.#game.write(bytes);
  }

  #read(len: number, limit: number): Uint8Array {
    if (len >>> 0 > limit) throw new Error(`it gave ${len >>> 0} bytes, where the limit is ${limit}`);
    return this.#game.read(len);
  }

  #text(len: number, limit = MAX_RESULT_BYTES): string | null {
    return len === 0 ? null : new TextDecoder().decode(this.#read(len, limit));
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
