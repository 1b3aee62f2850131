// The checks see only hashes and texts. These engines add the field, the line and the commands to what they find.

import type { TicksealError } from '../error.js';
import { DebugEngine } from '../game/debug-engine.js';
import { isDrawing } from '../game/engine.js';
import type { AnyGame } from '../game/game.js';
import { codecOf } from '../game/input.js';
import { InspectableEngine } from '../game/inspectable-engine.js';
import { firstDifference } from '../game/outline.js';
import type { Warning } from '../game/warning.js';
import { isInexact, watch } from '../game/watch.js';
import { gameFailure } from './failure.js';

export interface Finding {
  kind: string;
  tick: number;
  message: string;
}

/** Plays the run that the others are compared with. The development mode's warnings are faults in it. */
class BaselineEngine extends DebugEngine {
  /** The first warning. Its stack leads to the game's call. */
  fault?: Error;
  protected override keepsCheckpoints = false;
  /** What `init` and then each step were given. */
  readonly #written: Uint8Array[] = [];
  #start?: [seats: number, tickMicros: number];

  override init(seats: number, tickMicros: number): number {
    this.#start = [seats, tickMicros];
    this.#written.push(this.read());
    return super.init(seats, tickMicros);
  }

  override step(): void {
    this.#written.push(this.read());
    super.step();
  }

  /** Plays the same on another engine, up to `tick`. */
  repeat(engine: InspectableEngine, tick: number): void {
    for (const [index, bytes] of this.#written.slice(0, tick + 1).entries()) {
      engine.write(bytes);
      if (index === 0) engine.init(...this.#start!);
      else engine.step();
    }
  }

  protected override call<Value>(name: string, work: () => Value): Value {
    const value = super.call(name, work);
    // Not thrown in `warn`, where the game could catch it.
    if (this.fault) throw this.fault;
    return value;
  }

  protected override warn(_: string, { kind, tick, message }: Warning): void {
    this.fault ??= new Error(kind === 'impure' ? `Tick ${tick}: ${message}` : message);
  }
}

class TrialEngine extends InspectableEngine {
  protected override keepsCheckpoints = false;

  get presentTick(): number {
    return this.tick;
  }

  /** The baseline draws nothing. As on the server, a view may call the inexact functions of `Math`, and no others. */
  protected override call<Value>(name: string, work: () => Value): Value {
    if (!isDrawing(name)) return super.call(name, work);
    const refuse = (call: string, advice: string): void => {
      if (!isInexact(call)) throw new Error(`${call} differs between players: ${advice}`);
    };
    return super.call(name, () => watch(refuse, work));
  }
}

/** Makes the engines that the checks ask for, one after the other. */
export class CheckedEngines {
  #baseline?: BaselineEngine;
  #newest?: BaselineEngine | TrialEngine;

  constructor(private readonly game: AnyGame) {}

  get isUsed(): boolean {
    return this.#newest !== undefined;
  }

  engine(isBaseline: boolean): object {
    return (this.#newest = isBaseline ? (this.#baseline = new BaselineEngine(this.game)) : new TrialEngine(this.game));
  }

  explain({ kind, tick, message }: Finding): TicksealError {
    const detail = kind === 'trap' ? this.#commands() : this.#difference();
    return this.failure(`Tick ${tick}: ${message}${detail}`);
  }

  failure(message: string): TicksealError {
    const fault = this.#baseline?.fault;
    return fault ? gameFailure(fault.message, fault) : gameFailure(message, this.#newest?.failure);
  }

  #commands(): string {
    const commands = codecOf(this.game) && this.#newest?.commands;
    return commands?.length ? ` The last commands were ${JSON.stringify(commands)}.` : '';
  }

  #difference(): string {
    const trial = this.#newest;
    if (!(trial instanceof TrialEngine)) return '';
    const [found, expected] = [trial.fields(), new TrialEngine(this.game)];
    try {
      this.#baseline?.repeat(expected, trial.presentTick);
    } catch {
      // A game that does not repeat itself may also throw this time.
      return '';
    }
    const difference = firstDifference(found, expected.fields());
    return difference
      ? ` ${difference.field} is ${difference.ours} in one run, and ${difference.theirs} in another.`
      : '';
  }
}
