// A library would add 18 kB to every game's bundle for this one function. The tests compare it with OpenSSL.

/** The words of a ChaCha20 block. */
export const BLOCK_WORDS = 16;

/** "expand 32-byte k" */
const CONSTANTS = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574];

/** One block of ChaCha20's key stream (RFC 8439 §2.3), for a key of eight words and a nonce of zeros. */
export function chachaBlock(key: readonly number[], counter: number): Uint32Array {
  const start = [...CONSTANTS, ...key, counter, 0, 0, 0];
  const words = new Uint32Array(start);
  const mix = (sum: number, addend: number, rotated: number, bits: number): void => {
    const mixed = words[rotated]! ^ (words[sum] = words[sum]! + words[addend]!);
    words[rotated] = (mixed << bits) | (mixed >>> (32 - bits));
  };
  for (let round = 0; round < 20; round++) {
    // Even rounds take the columns, and odd ones the diagonals.
    const slant = round % 2;
    for (let a = 0; a < 4; a++) {
      const b = 4 + ((a + slant) % 4);
      const c = 8 + ((a + 2 * slant) % 4);
      const d = 12 + ((a + 3 * slant) % 4);
      mix(a, b, d, 16);
      mix(c, d, b, 12);
      mix(a, b, d, 8);
      mix(c, d, b, 7);
    }
  }
  return words.map((word, index) => word + start[index]!);
}
