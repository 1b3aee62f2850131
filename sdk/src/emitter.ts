type Listener<Args extends unknown[]> = (...args: Args) => void;

/** Typed events. `Events` maps each name to its listener's arguments. */
export class Emitter<Events extends { [Name in keyof Events]: unknown[] }> {
  readonly #listeners: { [Name in keyof Events]?: Set<Listener<Events[Name]>> } = {};

  /** Calls `listener` on every such event. Returns a function that stops that. */
  on<Name extends keyof Events>(name: Name, listener: Listener<Events[Name]>): () => void {
    const listeners = (this.#listeners[name] ??= new Set());
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  protected emit<Name extends keyof Events>(name: Name, ...args: Events[Name]): void {
    for (const listener of [...(this.#listeners[name] ?? [])]) {
      // A game's mistake in a listener must not leave the SDK half way through a change.
      try {
        listener(...args);
      } catch (error) {
        // Node has no `reportError`. This is an uncaught error there too.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
