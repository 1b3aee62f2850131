import type { DebugEngine } from '../game/debug-engine.js';
import { type Field, firstDifference } from '../game/outline.js';
import type { Warning } from '../game/warning.js';
import type { Room } from '../rooms/index.js';

/** Characters of JSON in one signal. Escaped once more, they still fit the rooms API's limit. */
const PART_LENGTH = 10_000;
const MAX_PARTS = 100;

interface Part {
  desync: { match: string; tick: number; index: number; count: number; text: string };
}

/** In development, pages whose games differ show each other their states. */
export class DesyncFinder {
  readonly stop: () => void;
  /** By seat, the parts that have come. */
  readonly #parts = new Map<number, string[]>();

  constructor(
    private readonly room: Room,
    private readonly match: string,
    private readonly engine: DebugEngine,
    private readonly warn: (warning: Warning) => void,
  ) {
    this.stop = room.on('signal', (signal, from) => this.#receive(signal as Partial<Part> | null, from));
  }

  /** Sends this page's state at `tick` to seats that signed another. They do the same. */
  async share(tick: number, seats: number[]): Promise<void> {
    const text = JSON.stringify(this.engine.checkpoints.get(tick) ?? []);
    const count = Math.ceil(text.length / PART_LENGTH);
    for (const seat of seats) {
      for (let index = 0; index < count && count <= MAX_PARTS; index++) {
        const desync = {
          match: this.match,
          tick,
          index,
          count,
          text: text.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH),
        };
        // The `desync` event has been emitted already, so a lost signal costs only the details.
        await this.room.signal({ desync } satisfies Part, seat).catch(() => undefined);
      }
    }
  }

  #receive(signal: Partial<Part> | null, seat: number): void {
    if (signal?.desync?.match !== this.match) return;
    const { tick, index, count, text } = signal.desync;
    const parts = index === 0 ? [] : (this.#parts.get(seat) ?? []);
    this.#parts.set(seat, parts);
    if (parts.length >= MAX_PARTS || parts.push(text) !== count) return;
    const [own, others] = [this.engine.checkpoints.get(tick), JSON.parse(parts.join('')) as Field[]];
    const difference = own && others.length > 0 && firstDifference(own, others);
    if (!difference) return;
    const { field, ours, theirs } = difference;
    const message = `Seat ${seat} has another state at tick ${tick}: ${field} is ${ours} here, and ${theirs} there.`;
    console.warn(`tickseal: ${message}`);
    this.warn({ kind: 'desync', tick, field, message });
  }
}
