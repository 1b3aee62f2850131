import { isDrawing } from './engine.js';
import { InspectableEngine } from './inspectable-engine.js';
import { firstDifference } from './outline.js';
import type { Warning } from './warning.js';
import { watch } from './watch.js';

/** Plays every tick twice, with a rollback between, and says what would make players differ. */
export class DebugEngine extends InspectableEngine {
  /** The warnings that the match has yet to emit. Each cause is reported once. */
  readonly warnings: Warning[] = [];
  readonly #causes = new Set<string>();

  protected override advance(input: Uint8Array): void {
    const before = this.snapshot();
    this.play(input);
    const [hash, fields] = [this.stateHash(), this.#causes.has('rollback') ? [] : this.fields()];
    this.restore(before);
    this.play(input);
    if (hash === this.stateHash()) return;
    const { field = 'the hash', ours = 'one value', theirs = 'another' } = firstDifference(fields, this.fields()) ?? {};
    const advice = 'Keep all that a step reads or changes in the state, and check save and load.';
    const message = `Tick ${this.tick} plays differently after a rollback: ${field} was ${ours}, and then ${theirs}. ${advice}`;
    this.warn('rollback', { kind: 'rollback', tick: this.tick, field, message });
  }

  protected override call<Value>(name: string, work: () => Value): Value {
    // What is only drawn may differ.
    if (isDrawing(name)) return super.call(name, work);
    const report = (call: string, advice: string): void => {
      const message = `The game's ${name} calls ${call}, which differs between players: ${advice}.`;
      this.warn(call, { kind: 'impure', tick: this.tick, message });
    };
    return super.call(name, () => watch(report, work));
  }

  protected warn(cause: string, warning: Warning): void {
    if (this.#causes.has(cause)) return;
    this.#causes.add(cause);
    this.warnings.push(warning);
    // Logged here, so that the console's stack trace leads to the game's call.
    console.warn(`tickseal: ${warning.message}`);
  }
}
