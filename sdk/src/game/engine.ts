import { ABI_VERSION } from '../generated/sim.js';
import { encodeBodies } from './bodies.js';
import { deepCopy } from './copy.js';
import type { EventFields, Game, Setup } from './game.js';
import { hashOf, outline } from './outline.js';
import { type Presence, presenceOf } from './presence.js';
import { Random, type RandomState } from './random.js';

const SEED_BYTES = 32;
/** Copying a state costs as much as several steps, so those between two copies are played again. */
const TICKS_BETWEEN_COPIES = 4;

export interface Snapshot {
  saved: unknown;
  random: RandomState;
  tick: number;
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
  protected tick = 0;
  // Set by `init`, which comes first.
  protected setup!: Setup;
  readonly #slots: SavedState[] = [];
  /** The present state, unless the last snapshot is too old. */
  #current?: SavedState;
  #events: EventFields[] = [];
  #buffer: Uint8Array = new Uint8Array();

  constructor(protected readonly game: Game) {}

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
    const options = new TextDecoder('utf-8', { ignoreBOM: true }).decode(this.#buffer.subarray(SEED_BYTES));
    this.setup = { seats, options, dt: tickMicros / 1e6, random: new Random(this.#buffer.subarray(0, SEED_BYTES)) };
    this.call('init', () => {
      this.state = this.game.init({ ...this.setup });
      if (typeof this.state !== 'object' || !this.state || this.state instanceof Promise)
        throw new TypeError('it must return the state, as an object');
    });
    return 0;
  }

  step(): void {
    const [input, saved] = [this.#buffer, this.#current];
    this.advance(input);
    this.#current =
      saved && saved.inputs.length < TICKS_BETWEEN_COPIES - 1
        ? { ...saved, inputs: [...saved.inputs, input] }
        : undefined;
  }

  save(slot: number): void {
    this.#slots[slot] = this.#current ??= { snapshot: this.snapshot(), inputs: [] };
  }

  load(slot: number): void {
    const saved = (this.#current = this.#slots[slot]);
    if (!saved) throw new RangeError(`nothing is saved in slot ${slot}`);
    this.restore(saved.snapshot);
    for (const input of saved.inputs) this.play(input);
  }

  hash(): bigint {
    const { game, state } = this;
    return this.call('hash', () =>
      hashOf(outline([game.hash ? game.hash(state) : state, this.setup.random.state.draws])),
    );
  }

  result(): number {
    const text = this.call('result', () => {
      const result = this.game.result?.(this.state) ?? false;
      return result === false ? '' : typeof result === 'string' ? result : JSON.stringify(result);
    });
    return text ? (this.#buffer = new TextEncoder().encode(text)).length : 0;
  }

  view(): number {
    return (this.#buffer = this.call('view', () => encodeBodies(this.game.view?.(this.state) ?? [], this.#events)))
      .length;
  }

  /** Plays a tick for the netcode, rather than to get back to a saved state. */
  protected advance(input: Uint8Array): void {
    this.play(input);
  }

  protected play(input: Uint8Array): void {
    const [commands, presence] = [[] as Uint8Array[], [] as Presence[]];
    for (let at = 0; at < input.length; at += 2 + input[at + 1]!) {
      presence.push(presenceOf(input[at]!));
      commands.push(input.slice(at + 2, at + 2 + input[at + 1]!));
    }
    const events: EventFields[] = (this.#events = []);
    const step = {
      ...this.setup,
      tick: ++this.tick,
      commands,
      presence,
      emit: (event: EventFields) => void events.push({ ...event }),
    };
    this.call('step', () => this.game.step(this.state, step));
  }

  protected snapshot(): Snapshot {
    const saved = this.call('save', () => (this.game.save ? this.game.save(this.state) : deepCopy(this.state)));
    return { saved, random: this.setup.random.state, tick: this.tick };
  }

  protected restore({ saved, random, tick }: Snapshot): void {
    this.state = this.call('load', () => (this.game.load ? this.game.load(saved) : deepCopy(saved)));
    this.setup.random.state = random;
    this.tick = tick;
  }

  protected call<Value>(name: string, work: () => Value): Value {
    try {
      return work();
    } catch (cause) {
      this.failure = cause;
      // eslint-disable-next-line @typescript-eslint/only-throw-error -- the netcode takes this text as it is
      throw `its ${name} threw at tick ${this.tick}: ${String(cause)}`;
    }
  }
}
