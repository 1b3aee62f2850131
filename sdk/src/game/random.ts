import { BLOCK_WORDS, chachaBlock } from './chacha.js';

const SIZE = 624;
const SHIFT = 397;

export interface RandomState {
  /** Never changed, so a saved state can share them. */
  words: Uint32Array;
  draws: number;
}

/**
 * Seeded by the match and rolled back with it: MT19937, or in a secret match ChaCha20, whose later numbers do not follow
 * from its earlier ones. It draws the same bits as the Rust crate's `Rng`.
 */
export class Random {
  #words: Uint32Array;
  #draws = 0;
  /** Only for ChaCha20. */
  #key?: number[];

  /** Seeds by `init_by_array`, with the 32 bytes of `seed` as little-endian words. */
  constructor(seed: Uint8Array) {
    const key = new DataView(seed.buffer, seed.byteOffset, seed.length);
    const words = (this.#words = new Uint32Array(SIZE));
    const spread = (index: number, factor: number): number =>
      Math.imul(words[index - 1]! ^ (words[index - 1]! >>> 30), factor);
    words[0] = 19_650_218;
    for (let index = 1; index < SIZE; index++) words[index] = spread(index, 1_812_433_253) + index;
    for (let round = 0; round < 2 * SIZE - 1; round++) {
      const index = 1 + (round % (SIZE - 1));
      const at = round % (seed.length / 4);
      words[index] =
        round < SIZE
          ? (words[index]! ^ spread(index, 1_664_525)) + key.getUint32(4 * at, true) + at
          : (words[index]! ^ spread(index, 1_566_083_941)) - index;
      if (index === SIZE - 1) words[0] = words[index];
    }
    words[0] = 0x8000_0000;
  }

  /** @internal ChaCha20, with the 32 bytes of `seed` as its key. */
  static unpredictable(seed: Uint8Array): Random {
    const [random, key] = [new Random(seed), new DataView(seed.buffer, seed.byteOffset, seed.length)];
    random.#key = Array.from({ length: seed.length / 4 }, (_, index) => key.getUint32(4 * index, true));
    return random;
  }

  /** The next 32 bits. */
  uint32(): number {
    if (this.#key) {
      if (this.#draws % BLOCK_WORDS === 0) this.#words = chachaBlock(this.#key, this.#draws / BLOCK_WORDS);
      return this.#words[this.#draws++ % BLOCK_WORDS]!;
    }
    const index = this.#draws++ % SIZE;
    if (index === 0) this.#words = twist(this.#words);
    let bits = this.#words[index]!;
    bits ^= bits >>> 11;
    bits ^= (bits << 7) & 0x9d2c_5680;
    bits ^= (bits << 15) & 0xefc6_0000;
    return (bits ^ (bits >>> 18)) >>> 0;
  }

  /** From 0 up to, but not including, 1: in place of `Math.random()`. */
  next(): number {
    return this.uint32() / 0x1_0000_0000;
  }

  /** A whole number from 0 to `bound - 1`. */
  below(bound: number): number {
    return Math.floor(this.next() * bound);
  }

  /** Puts `items` in a random order, each as likely as any other, and returns them. */
  shuffle<Item>(items: Item[]): Item[] {
    for (let last = items.length - 1; last > 0; last--) {
      // The few draws from here on would favour small numbers.
      const limit = 0x1_0000_0000 - (0x1_0000_0000 % (last + 1));
      let draw = this.uint32();
      while (draw >= limit) draw = this.uint32();
      const other = draw % (last + 1);
      [items[last], items[other]] = [items[other]!, items[last]!];
    }
    return items;
  }

  /** @internal */
  get state(): RandomState {
    return { words: this.#words, draws: this.#draws };
  }

  /** @internal */
  set state({ words, draws }: RandomState) {
    this.#words = words;
    this.#draws = draws;
  }
}

function twist(old: Uint32Array): Uint32Array {
  const words = old.slice();
  for (let index = 0; index < SIZE; index++) {
    const joined = (words[index]! & 0x8000_0000) | (words[(index + 1) % SIZE]! & 0x7fff_ffff);
    words[index] = words[(index + SHIFT) % SIZE]! ^ (joined >>> 1) ^ (joined & 1 ? 0x9908_b0df : 0);
  }
  return words;
}
