import { FORMAT_1, type Header, HEADER_DOMAIN } from '../../generated/sim.js';
import type { SeatKey } from '../seat-key.js';
import type { RoomState, Rules, SignedHeader } from '../types.js';
import { randomHex } from './topic.js';

/** The first line of a replay, where no server is there to sign it. */
export function signHeader({ host, players }: RoomState, rules: Rules, startMs: number, issuer: SeatKey): SignedHeader {
  const seats = players.map(({ authenticated, key, name, user }) => ({ authenticated, key: key ?? '', name, user }));
  const body: Header = {
    format: FORMAT_1,
    issuer: issuer.publicKey,
    match: randomHex(16),
    rules,
    sealer: host,
    seats,
    seed: randomHex(32),
    startMs,
  };
  return { body, signature: issuer.sign(`${HEADER_DOMAIN}\n${body.match}\n${canonical(body)}`) };
}

/** RFC 8785, for keys that are not numbers. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    part && typeof part === 'object' && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
}
