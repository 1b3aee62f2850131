// The canonical form of a replay's values, and the hashes and signatures over it.

import { createHash, createPublicKey, verify } from 'node:crypto';

const sorted = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
export const canonical = (value) => JSON.stringify(value, sorted);
export const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
export const message = (kind, match, body) => Buffer.from(`tickseal/1/${kind}\n${match}\n${canonical(body)}`);
export const firstLink = (header) => sha256(`tickseal/1/chain\n${canonical(header)}`);

export const toText = (lines) => lines.map((line) => `${canonical(line)}\n`).join('');

/** The starters of a header, as format 2 has them. */
export const startersOf = ({ seats }) => seats.map((player, seat) => ({ id: seat, seat, metadata: 'null', ...player }));
export const sizeOf = ({ size, seats }) => size ?? seats.length;

/** An occupant's own hash after one more of its actions, which counts in `tick`. */
export const withAction = (own, { number, value }, tick) =>
  sha256(own, canonical({ action: { digest: sha256(value).toString('hex'), number, tick } }));
/** The same after a seal in which its input has changed. */
export const withInput = (own, input, tick) => sha256(own, canonical({ seal: { input, tick } }));

const P = 2n ** 255n - 19n;
const ORDER_8 = 0x7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7n;
/** The y of the eight points of small order. */
const SMALL_ORDER = [0n, 1n, P - 1n, ORDER_8, P - ORDER_8];

function hasSmallOrder(point) {
  const y = BigInt(`0x${Buffer.from(point, 'hex').reverse().toString('hex')}`) % 2n ** 255n;
  return SMALL_ORDER.includes(y % P);
}

/** OpenSSL's check has no cofactor and wants a reduced S, but it lets points of small order pass. */
export function isSignedBy(key, bytes, signature) {
  if (hasSmallOrder(key) || hasSmallOrder(signature.slice(0, 64))) return false;
  const x = Buffer.from(key, 'hex').toString('base64url');
  const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  return verify(null, Buffer.from(bytes), publicKey, Buffer.from(signature, 'hex'));
}

export const commitmentTo = (share) => sha256('tickseal/1/commitment\n', Buffer.from(share, 'hex')).toString('hex');
export const shareMessage = (commitment, share) => `tickseal/1/share\n${commitment}\n${share}`;

/** The game's seed. `share` is the one that a secret match reveals. */
export function seedOf({ seed, secret }, share) {
  if (!secret) return Buffer.from(seed, 'hex');
  const shares = [share, ...secret.shares.filter(Boolean).map((given) => given.share)];
  return sha256('tickseal/1/seed\n', Buffer.from(shares.join(''), 'hex'));
}
