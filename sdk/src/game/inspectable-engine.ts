import { ScriptEngine } from './engine.js';
import { type Field, fieldsOf, outline } from './outline.js';

const MAX_FIELDS = 20_000;
/** Checkpoints come about once a second. */
const CHECKPOINTS_KEPT = 30;

/** Lists its state's fields, so that a difference between two runs can be named. */
export class InspectableEngine extends ScriptEngine {
  /** By tick, the state at recent checkpoints. */
  readonly checkpoints = new Map<number, Field[]>();
  /** Off where every tick is hashed. */
  protected keepsCheckpoints = true;

  override hash(): bigint {
    if (this.keepsCheckpoints) {
      this.checkpoints.delete(this.tick);
      this.checkpoints.set(this.tick, this.fields());
      if (this.checkpoints.size > CHECKPOINTS_KEPT) this.checkpoints.delete(this.checkpoints.keys().next().value!);
    }
    return this.stateHash();
  }

  /** The hash alone, which keeps no checkpoint. */
  protected stateHash(): bigint {
    return super.hash();
  }

  fields(): Field[] {
    return [
      ...fieldsOf(outline({ state: this.state }), MAX_FIELDS),
      ['the count of random numbers', `${this.setup.random.state.draws}`],
    ];
  }
}
