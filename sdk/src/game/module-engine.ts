/** A running game: a module's ABI, with two functions that pass bytes in place of its memory. */
export interface Engine {
  abi_version(): number;
  write(bytes: Uint8Array): void;
  read(len: number): Uint8Array;
  init(seats: number, tickMicros: number): number;
  step(): void;
  save(slot: number): void;
  load(slot: number): void;
  hash(): bigint;
  result(): number;
  view(): number;
  /** Optional, and only in ABI 2. `seat` is `NO_SEAT` for a watcher. It returns 0 if the game has no such view. */
  player_view?(seat: number): number;
  /** The same for bodies. It returns `NO_VIEW` if everybody sees the whole view. */
  view_for?(seat: number): number;
  /** A TypeScript game's state. */
  state?: unknown;
  /** What a TypeScript game threw. */
  failure?: unknown;
}

interface Exports extends Omit<Engine, 'read' | 'write'> {
  memory: WebAssembly.Memory;
  buffer(len: number): number;
}

/** A new instance of a game module. */
export async function moduleEngine(module: WebAssembly.Module): Promise<Engine> {
  const exports = (await WebAssembly.instantiate(module)).exports as unknown as Exports;
  const read = (len: number): Uint8Array => {
    // First, since it may grow the memory and so replace its buffer.
    const start = exports.buffer(len) >>> 0;
    return new Uint8Array(exports.memory.buffer, start, len);
  };
  // A module may export more, under any name.
  return { ...exports, state: undefined, failure: undefined, read, write: (bytes) => read(bytes.length).set(bytes) };
}
