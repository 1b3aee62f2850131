// The JSON that follows the bodies in a view. docs/internals/live-matches.md has the layout.

import { BODY_BYTES, BODY_DATA_MARKER, MAX_BODIES, MAX_BODY_DATA_BYTES } from '../generated/sim.js';

const LINE_FEED = 10;

let hasWarned = false;

/**
 * `records`, followed by the data of `bodies`, unless that is no JSON or too long. This must not end a match: games
 * written for the first release may keep anything in a field of that name.
 */
export function withData(records: Uint8Array, bodies: { id?: number; data?: unknown }[]): Uint8Array {
  const limit = Math.max(0, Math.min(MAX_BODY_DATA_BYTES, (MAX_BODIES - 1) * BODY_BYTES - records.length));
  let lines = '';
  for (let index = 0; index < bodies.length && lines.length <= limit; index++) {
    const { id = 0, data } = bodies[index]!;
    if (data === undefined) continue;
    try {
      const json = JSON.stringify(data) as string | undefined;
      if (json !== undefined) lines += `${id} ${json}\n`;
    } catch (cause) {
      warn(`that of body ${id} must be JSON, with no cycle and no BigInt: ${String(cause)}`);
      return records;
    }
  }
  const encoded = new TextEncoder().encode(lines);
  if (encoded.length <= limit) return lines ? append(records, encoded) : records;
  warn(`as JSON it has over ${limit} bytes in all: give the bodies only what is drawn`);
  return records;
}

function warn(cause: string): void {
  if (!hasWarned) console.warn(`tickseal: a view comes without its bodies' data, since ${cause}`);
  hasWarned = true;
}

function append(bodies: Uint8Array, data: Uint8Array): Uint8Array {
  const padded = Math.ceil(data.length / BODY_BYTES) * BODY_BYTES;
  const view = new Uint8Array(bodies.length + padded + BODY_BYTES);
  view.set(bodies);
  view.fill(LINE_FEED, bodies.length).set(data, bodies.length);
  view.set(new TextEncoder().encode(BODY_DATA_MARKER), view.length - BODY_BYTES);
  new DataView(view.buffer).setUint32(view.length - 4, padded, true);
  return view;
}

/** A view's encoded bodies, and their data by id. */
export function splitData(view: Uint8Array): { records: Uint8Array; data?: Map<number, unknown> } {
  const end = view.length - BODY_BYTES;
  for (let at = 0; at < BODY_DATA_MARKER.length; at++)
    if (view[end + at] !== BODY_DATA_MARKER.charCodeAt(at)) return { records: view };
  const start = end - new DataView(view.buffer, view.byteOffset).getUint32(view.length - 4, true);
  if (start < 0) return { records: view };
  const data = new Map<number, unknown>();
  for (const line of new TextDecoder().decode(view.subarray(start, end)).split('\n')) {
    const space = line.indexOf(' ');
    if (space > 0) data.set(Number(line.slice(0, space)), JSON.parse(line.slice(space + 1)));
  }
  return { records: view.subarray(0, start), data };
}
