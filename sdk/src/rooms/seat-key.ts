import * as ed25519 from '@noble/ed25519';
import { sha512 } from '@noble/hashes/sha2.js';
import { bytesToHex, hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { SEAT_PROOF_DOMAIN } from '../generated/sim.js';

// Pages on plain HTTP have no `crypto.subtle`.
ed25519.hashes.sha512 = sha512;

const STORAGE_KEY = 'tickseal/seat-key';

/** The Ed25519 key by which a player takes a seat, and signs what happened in a match. */
export class SeatKey {
  /** In hexadecimal, as rooms and headers show it. */
  readonly publicKey: string;

  /** Without a `seed` of 32 secret bytes, a new key. */
  constructor(readonly seed: Uint8Array = crypto.getRandomValues(new Uint8Array(32))) {
    this.publicKey = bytesToHex(ed25519.getPublicKey(seed));
  }

  /** The same key for as long as the tab is open, so that a reloaded page gets its seat back. */
  static forThisTab(): SeatKey {
    try {
      const stored = sessionStorage.getItem(STORAGE_KEY);
      const key = new SeatKey(stored === null ? undefined : hexToBytes(stored));
      sessionStorage.setItem(STORAGE_KEY, bytesToHex(key.seed));
      return key;
    } catch {
      // A sandboxed frame has no storage.
      return new SeatKey();
    }
  }

  /** @internal */
  prove(challenge: string): string {
    return this.sign(`${SEAT_PROOF_DOMAIN}\n${challenge}`);
  }

  /** @internal `text` must start with a domain tag. */
  sign(text: string): string {
    return bytesToHex(ed25519.sign(utf8ToBytes(text), this.seed));
  }
}

export function isProof(proof: string, publicKey: string, challenge: string): boolean {
  return ed25519.verify(hexToBytes(proof), utf8ToBytes(`${SEAT_PROOF_DOMAIN}\n${challenge}`), hexToBytes(publicKey), {
    zip215: false,
  });
}
