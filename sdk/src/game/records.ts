// The records that ABI 2 appends to the buffers of `init` and `step`. docs/reference/game-modules.md has their layout.

import { ACTION_RECORD, NO_SEAT, PLAYER_RECORD, RECORDS_MARKER, SECRET_RECORD } from '../generated/sim.js';
import type { Arrival } from './players.js';

const LENGTH_BYTES = 4;

/** What an engine of ABI 2 is told besides its setup or its commands. */
export interface Records {
  /** Who now sits where. */
  arrivals: Arrival[];
  /** Only for `step`. Each `value` is JSON text. */
  actions: { seat: number; value: string }[];
  /** Only for `init`. */
  isSecret: boolean;
}

/** With no records, the buffer stays one of ABI 1. */
export function withRecords(
  bytes: Uint8Array,
  { arrivals = [], actions = [], isSecret }: Partial<Records>,
): Uint8Array {
  const encode = (text: string): number[] => [...new TextEncoder().encode(text)];
  const sized = (part: number[]): number[] => [0, 8, 16, 24].map((shift) => (part.length >>> shift) & 255).concat(part);
  const records = [
    ...arrivals.flatMap(({ seat, name, user, metadata }) => [
      PLAYER_RECORD,
      seat,
      ...sized([...sized(encode(name)), ...sized(encode(user)), ...encode(metadata)]),
    ]),
    ...actions.flatMap(({ seat, value }) => [ACTION_RECORD, seat, ...sized(encode(value))]),
    ...(isSecret ? [SECRET_RECORD, NO_SEAT, ...sized([])] : []),
  ];
  return records.length === 0 ? bytes : Uint8Array.from([...bytes, RECORDS_MARKER, ...records]);
}

/** The records after the marker at `start`. Those of unknown kinds are skipped. */
export function readRecords(bytes: Uint8Array, start: number): Records {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  /** Where the part ends whose length is at `at`. */
  const endOf = (at: number): number => at + LENGTH_BYTES + view.getUint32(at, true);
  const records: Records = { arrivals: [], actions: [], isSecret: false };
  for (let at = start + 1; at < bytes.length; at = endOf(at + 2)) {
    const seat = bytes[at + 1]!;
    const content = at + 2 + LENGTH_BYTES;
    if (bytes[at] === SECRET_RECORD) records.isSecret = true;
    else if (bytes[at] === ACTION_RECORD) records.actions.push({ seat, value: textOf(bytes, content, endOf(at + 2)) });
    else if (bytes[at] === PLAYER_RECORD) {
      const user = endOf(content);
      const metadata = endOf(user);
      records.arrivals.push({
        seat,
        name: textOf(bytes, content + LENGTH_BYTES, user),
        user: textOf(bytes, user + LENGTH_BYTES, metadata),
        metadata: textOf(bytes, metadata, endOf(at + 2)),
      });
    }
  }
  return records;
}

export function textOf(bytes: Uint8Array, start: number, end: number): string {
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes.subarray(start, end));
}
