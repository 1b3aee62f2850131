// Signers on which Ed25519 libraries are known to differ (RFC 8032 §5.1.7).

import { createHash } from 'node:crypto';
import { keyFrom } from '../../tests/support/by-hand.mjs';
import { sha256 } from '../../tests/support/by-hand/values.mjs';

const P = 2n ** 255n - 19n;
const L = 2n ** 252n + 27742317777372353535851937790883648493n;
const SIGN_BIT = 2n ** 255n;

const toNumber = (hex) => BigInt(`0x${Buffer.from(hex, 'hex').reverse().toString('hex')}`);
const toHex = (number) => Buffer.from(number.toString(16).padStart(64, '0'), 'hex').reverse().toString('hex');
const sha512 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha512')).digest('hex');
const scalarOf = ({ seed }) => (toNumber(sha512(seed).slice(0, 64)) & (2n ** 254n - 8n)) | (2n ** 254n);
const challenge = (r, key, bytes) => toNumber(sha512(Buffer.from(r + key, 'hex'), bytes)) % L;
const IDENTITY = toHex(1n);

/** Adds the point of order 2, which turns (x, y) into (-x, -y). */
function withTorsion(point) {
  const bits = toNumber(point);
  return toHex((P - (bits % SIGN_BIT)) | (~bits & SIGN_BIT));
}

/** With this key the equation holds for every message. */
export const ofSmallOrder = { key: IDENTITY, sign: () => IDENTITY + toHex(0n) };

/** Its signatures have S + L in place of S. */
export const unreduced = ({ key, sign }) => ({
  key,
  sign: (bytes) => sign(bytes).replace(/.{64}$/, (s) => toHex(toNumber(s) + L)),
});

/** The equation holds for its signatures, but their R is the identity. */
export const withSmallR = (signer) => ({
  key: signer.key,
  sign: (bytes) => IDENTITY + toHex((challenge(IDENTITY, signer.key, bytes) * scalarOf(signer)) % L),
});

/** A key of mixed order. The equation holds with the cofactor, and without it only if `isExact`. */
export function ofMixedOrder(signer, isExact) {
  const key = withTorsion(signer.key);
  const sign = (bytes) => {
    for (let attempt = 0; ; attempt++) {
      const nonce = keyFrom(sha256(bytes, `${attempt}`));
      const k = challenge(nonce.key, key, bytes);
      if ((k % 2n === 0n) === isExact) return nonce.key + toHex((scalarOf(nonce) + k * scalarOf(signer)) % L);
    }
  };
  return { key, sign };
}
