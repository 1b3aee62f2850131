// The records that ABI 2 appends to the buffers of `init` and `step`. docs/reference/game-modules.md has their layout.

import { PLAYER_RECORD, RECORDS_MARKER } from '../generated/sim.js';
import type { Arrival } from './players.js';

const LENGTH_BYTES = 4;

/** Tells an engine of ABI 2 who now sits where. With no arrivals, the buffer stays one of ABI 1. */
export function withPlayers(bytes: Uint8Array, arrivals: readonly Arrival[]): Uint8Array {
  if (arrivals.length === 0) return bytes;
  const encode = (text: string): number[] => [...new TextEncoder().encode(text)];
  const sized = (part: number[]): number[] => [0, 8, 16, 24].map((shift) => (part.length >>> shift) & 255).concat(part);
  const records = arrivals.flatMap(({ seat, name, user, metadata }) => [
    PLAYER_RECORD,
    seat,
    ...sized([...sized(encode(name)), ...sized(encode(user)), ...encode(metadata)]),
  ]);
  return Uint8Array.from([...bytes, RECORDS_MARKER, ...records]);
}

/** The players in the records after the marker at `start`. Records of other kinds are skipped. */
export function readArrivals(bytes: Uint8Array, start: number): Arrival[] {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  /** Where the part ends whose length is at `at`. */
  const endOf = (at: number): number => at + LENGTH_BYTES + view.getUint32(at, true);
  const arrivals: Arrival[] = [];
  for (let at = start + 1; at < bytes.length; at = endOf(at + 2)) {
    if (bytes[at] !== PLAYER_RECORD) continue;
    const name = at + 2 + LENGTH_BYTES;
    const user = endOf(name);
    const metadata = endOf(user);
    arrivals.push({
      seat: bytes[at + 1]!,
      name: textOf(bytes, name + LENGTH_BYTES, user),
      user: textOf(bytes, user + LENGTH_BYTES, metadata),
      metadata: textOf(bytes, metadata, endOf(at + 2)),
    });
  }
  return arrivals;
}

export function textOf(bytes: Uint8Array, start: number, end: number): string {
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes.subarray(start, end));
}
