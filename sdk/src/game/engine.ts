import { ABI_VERSION, NO_SEAT, NO_VIEW, RECORDS_MARKER } from '../generated/sim.js';
import { encodeBodies } from './bodies.js';
import { deepCopy, deepFreeze } from './copy.js';
import type { AnyGame, EventFields, GameAction, Setup } from './game.js';
import { codecOf, type InputCodec } from './input.js';
import { defaultsOf, writeOptions } from './options.js';
import { hashOf } from './outline.js';
import { type Arrival, type Players, playersAtStart, withArrivals } from './players.js';
import { type Presence, presenceOf } from './presence.js';
import { Random, type RandomState } from './random.js';
import { readRecords, textOf } from './records.js';

const SEED_BYTES = 32;
const NOBODY: readonly number[] = /* @__PURE__ */ Object.freeze([]);
const NO_ACTIONS: readonly GameAction[] = /* @__PURE__ */ Object.freeze([]);
/** Copying a state costs as much as several steps, so those between two copies are played again. */
const TICKS_BETWEEN_COPIES = 4;
const PRIVATE_FIELDS = '. A copy of the state loses #private fields: use plain ones, or write save and load';

/** Whether a game's function of this name only draws, and so may differ between players. */
export const isDrawing = (name: string): boolean => ['view', 'viewFor', 'playerView'].includes(name);

/** What rolls back with a game's state. */
interface Surroundings {
  random: RandomState;
  tick: number;
  players: Players;
  /** What that tick emitted, which is part of its view. */
  events: EventFields[];
}

export interface Snapshot extends Surroundings {
  saved: unknown;
}

/** A state, as a snapshot and the inputs of the ticks since. */
interface SavedState {
  snapshot: Snapshot;
  inputs: Uint8Array[];
}

/** A TypeScript game with the exports of a game module, so that the netcode and the verifier take it for one. */
export class ScriptEngine {
  /** The state after the newest tick that was played. */
  state: unknown;
  /** What the game threw. The netcode passes on only its text. */
  failure?: unknown;
  /** What the newest step was given. */
  commands: unknown[] = [];
  protected tick = 0;
  // Set by `init`, which comes first.
  protected setup!: Required<Setup<unknown>>;
  readonly #codec?: InputCodec;
  readonly #slots: SavedState[] = [];
  /** The present state, unless the last snapshot is too old. */
  #current?: SavedState;
  /** What `stateAt` last gave. */
  #past?: { saved: SavedState; state: unknown };
  #events: EventFields[] = [];
  #buffer: Uint8Array = new Uint8Array();

  constructor(protected readonly game: AnyGame) {
    this.#codec = codecOf(game);
  }

  abi_version(): number {
    return ABI_VERSION;
  }

  write(bytes: Uint8Array): void {
    this.#buffer = bytes.slice();
  }

  read(): Uint8Array {
    return this.#buffer;
  }

  init(seats: number, tickMicros: number): number {
    const buffer = this.#buffer;
    const marker = buffer.indexOf(RECORDS_MARKER, SEED_BYTES);
    const optionsEnd = marker < 0 ? buffer.length : marker;
    const text = textOf(buffer, SEED_BYTES, optionsEnd);
    const { arrivals: starters, isSecret } = readRecords(buffer, optionsEnd);
    const seed = buffer.subarray(0, SEED_BYTES);
    const random = isSecret ? Random.unpredictable(seed) : new Random(seed);
    [this.tick, this.#current, this.#events] = [0, undefined, []];
    this.call('init', () => {
      const defaults = defaultsOf(this.game);
      const json = defaults && writeOptions(defaults, text);
      const copies = (): { options: unknown; players: Players } => ({
        options: json ? (JSON.parse(json) as unknown) : text,
        players: playersAtStart(seats, starters),
      });
      // A step's changes to these would not be rolled back. `init` gets its own, which may become part of the state.
      this.setup = { seats, dt: tickMicros / 1e6, random, ...deepFreeze(copies()) };
      this.state = this.game.init({ ...this.setup, ...copies() });
      if (typeof this.state !== 'object' || !this.state || this.state instanceof Promise)
        throw new TypeError('it must return the state, as an object');
    });
    return 0;
  }

  step(): void {
    const input = this.#buffer;
    const saved = this.#current;
    this.advance(input);
    this.#current =
      saved && saved.inputs.length < TICKS_BETWEEN_COPIES - 1
        ? { snapshot: saved.snapshot, inputs: [...saved.inputs, input] }
        : undefined;
  }

  save(slot: number): void {
    this.#slots[slot] = this.#saved();
  }

  load(slot: number): void {
    const saved = (this.#current = this.#slots[slot]);
    if (!saved) throw new RangeError(`nothing is saved in slot ${slot}`);
    this.#replay(saved);
  }

  /** A copy of the state at the present tick or a saved one. The engine is left as it was. */
  stateAt(tick: number): unknown {
    const isAtTick = (saved?: SavedState): boolean => !!saved && saved.snapshot.tick + saved.inputs.length === tick;
    const saved = tick === this.tick ? this.#saved() : this.#slots.find(isAtTick);
    if (!saved) throw new RangeError(`tick ${tick} is not saved`);
    if (this.#past?.saved === saved) return this.#past.state;
    const [state, present] = [this.state, this.#surroundings()];
    // A game's own `load` may also restore what is outside the state, such as a library's world.
    const outside = this.game.load && this.snapshot();
    try {
      this.#replay(saved);
      // A `load` may also refill the one state that it has, as it is about to do again.
      const past = this.state === state ? deepCopy(state) : this.state;
      return (this.#past = { saved, state: past }).state;
    } finally {
      if (outside) this.restore(outside);
      else this.#enter(state, present);
    }
  }

  #saved(): SavedState {
    return (this.#current ??= { snapshot: this.snapshot(), inputs: [] });
  }

  #replay({ snapshot, inputs }: SavedState): void {
    this.restore(snapshot);
    for (const input of inputs) this.play(input);
  }

  hash(): bigint {
    const { game, state } = this;
    return this.call('hash', () => hashOf([game.hash ? game.hash(state) : state, this.setup.random.state.draws]));
  }

  result(): number {
    const text = this.call('result', () => {
      const result = this.game.result?.(this.state) ?? false;
      return result === false ? '' : typeof result === 'string' ? result : JSON.stringify(result);
    });
    return text ? (this.#buffer = new TextEncoder().encode(text)).length : 0;
  }

  /** The server takes `onlyEvents` at each tick of a `hosted` match, and the bodies just for a snapshot. */
  view(onlyEvents = false): number {
    if (onlyEvents && this.#events.length === 0) return 0;
    const draw = (): Uint8Array => encodeBodies(onlyEvents ? [] : (this.game.view?.(this.state) ?? []), this.#events);
    return (this.#buffer = this.call('view', draw)).length;
  }

  player_view(seat: number): number {
    const { game } = this;
    if (!game.playerView) return 0;
    const json = this.call('playerView', () => JSON.stringify(game.playerView!(this.state, viewerOf(seat))) ?? 'null');
    return (this.#buffer = new TextEncoder().encode(json)).length;
  }

  /** Events are public, so every seat's view has them. */
  view_for(seat: number): number {
    const { game } = this;
    if (!game.viewFor) return NO_VIEW;
    const draw = (): Uint8Array => encodeBodies(game.viewFor!(this.state, viewerOf(seat)) ?? [], this.#events);
    return (this.#buffer = this.call('viewFor', draw)).length;
  }

  /** Plays a tick for the netcode, rather than to get back to a saved state. */
  protected advance(input: Uint8Array): void {
    this.play(input);
  }

  /** The server runs this in an interpreter, where iterators and spreading are slow. */
  protected play(input: Uint8Array): void {
    const commands: unknown[] = (this.commands = []);
    const presence: Presence[] = [];
    const codec = this.#codec;
    let at = 0;
    while (at < input.length && input[at] !== RECORDS_MARKER) {
      presence.push(presenceOf(input[at]!));
      const start = at + 2;
      at = start + input[at + 1]!;
      commands.push(codec ? codec.decode(input, start, at) : input.slice(start, at));
    }
    const records = at < input.length ? readRecords(input, at) : undefined;
    const joined = records?.arrivals.length ? this.#welcome(records.arrivals) : NOBODY;
    // Parsed for each play of the tick, so a game may keep a value in its state, and change it there.
    const actions = records?.actions.map(({ seat, value }) => ({ seat, value: JSON.parse(value) as unknown }));
    const events: EventFields[] = (this.#events = []);
    const { seats, options, dt, random, players } = this.setup;
    for (let seat = 0; seat < seats; seat++) if (!players[seat]) presence[seat] = 'empty';
    const step = {
      seats,
      options,
      dt,
      random,
      tick: ++this.tick,
      commands,
      presence,
      players,
      joined,
      actions: actions ?? NO_ACTIONS,
      emit: (event: EventFields) => void events.push({ ...event }),
    };
    this.call('step', () => this.game.step(this.state, step));
  }

  #welcome(arrivals: Arrival[]): readonly number[] {
    this.setup.players = deepFreeze(withArrivals(this.setup.players, arrivals));
    return Object.freeze(arrivals.map(({ seat }) => seat));
  }

  protected snapshot(): Snapshot {
    const saved = this.call('save', () => (this.game.save ? this.game.save(this.state) : deepCopy(this.state)));
    return { saved, ...this.#surroundings() };
  }

  protected restore(snapshot: Snapshot): void {
    const { saved } = snapshot;
    const state = this.call('load', () => (this.game.load ? this.game.load(saved) : deepCopy(saved)));
    this.#enter(state, snapshot);
  }

  #surroundings(): Surroundings {
    return { random: this.setup.random.state, tick: this.tick, players: this.setup.players, events: this.#events };
  }

  #enter(state: unknown, { random, tick, players, events }: Surroundings): void {
    this.state = state;
    this.setup.random.state = random;
    this.setup.players = players;
    this.tick = tick;
    this.#events = events;
  }

  protected call<Value>(name: string, work: () => Value): Value {
    try {
      return work();
    } catch (cause) {
      this.failure = cause;
      // Each engine words this error differently, and all use this word.
      const advice = cause instanceof TypeError && /\bprivate\b/.test(cause.message) ? PRIVATE_FIELDS : '';
      // eslint-disable-next-line @typescript-eslint/only-throw-error -- the netcode takes this text as it is
      throw `its ${name} threw at tick ${this.tick}: ${String(cause)}${advice}`;
    }
  }
}

function viewerOf(seat: number): number | null {
  return seat === NO_SEAT ? null : seat;
}
