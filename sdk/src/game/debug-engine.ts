import { ScriptEngine } from './engine.js';
import { type Field, fieldsOf, firstDifference, outline } from './outline.js';
import type { Warning } from './warning.js';
import { watch } from './watch.js';

const MAX_FIELDS = 20_000;
/** Checkpoints come about once a second. */
const CHECKPOINTS_KEPT = 30;

/** Plays every tick twice, with a rollback between, and says what would make players differ. */
export class DebugEngine extends ScriptEngine {
  /** The warnings that the match has yet to emit. Each cause is reported once. */
  readonly warnings: Warning[] = [];
  /** By tick, the state at recent checkpoints. */
  readonly checkpoints = new Map<number, Field[]>();
  readonly #causes = new Set<string>();

  override hash(): bigint {
    this.checkpoints.delete(this.tick);
    this.checkpoints.set(this.tick, this.#fields());
    if (this.checkpoints.size > CHECKPOINTS_KEPT) this.checkpoints.delete(this.checkpoints.keys().next().value!);
    return super.hash();
  }

  protected override advance(input: Uint8Array): void {
    const before = this.snapshot();
    this.play(input);
    const [hash, fields] = [super.hash(), this.#causes.has('rollback') ? [] : this.#fields()];
    this.restore(before);
    this.play(input);
    if (hash === super.hash()) return;
    const {
      field = 'the hash',
      ours = 'one value',
      theirs = 'another',
    } = firstDifference(fields, this.#fields()) ?? {};
    const advice = 'Keep all that a step reads or changes in the state, and check save and load.';
    const message = `Tick ${this.tick} plays differently after a rollback: ${field} was ${ours}, and then ${theirs}. ${advice}`;
    this.#warn('rollback', { kind: 'rollback', tick: this.tick, field, message });
  }

  protected override call<Value>(name: string, work: () => Value): Value {
    // What is only drawn may differ.
    if (name === 'view') return super.call(name, work);
    const report = (call: string, advice: string): void => {
      const message = `The game's ${name} calls ${call}, which differs between players: ${advice}.`;
      this.#warn(call, { kind: 'impure', tick: this.tick, message });
    };
    return super.call(name, () => watch(report, work));
  }

  #fields(): Field[] {
    return [
      ...fieldsOf(outline({ state: this.state }), MAX_FIELDS),
      ['the count of random numbers', `${this.setup.random.state.draws}`],
    ];
  }

  #warn(cause: string, warning: Warning): void {
    if (this.#causes.has(cause)) return;
    this.#causes.add(cause);
    this.warnings.push(warning);
    // Logged here, so that the console's stack trace leads to the game's call.
    console.warn(`tickseal: ${warning.message}`);
  }
}
