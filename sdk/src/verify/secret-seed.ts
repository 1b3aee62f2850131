import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, concatBytes, hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { COMMITMENT_DOMAIN, SEED_DOMAIN } from '../generated/sim.js';

/** A secret match's seed. It throws unless `revealed` is the share that the server committed to. */
export function secretSeed(commitment: string, revealed: string, playerShares: string[]): string {
  if (hash(COMMITMENT_DOMAIN, [revealed]) !== commitment)
    throw new Error('it is not the share that the server committed to');
  return hash(SEED_DOMAIN, [revealed, ...playerShares]);
}

function hash(domain: string, shares: string[]): string {
  return bytesToHex(sha256(concatBytes(utf8ToBytes(`${domain}\n`), ...shares.map((share) => hexToBytes(share)))));
}
