// The JSON that follows the bodies in a view. docs/internals/live-matches.md has the layout.

import { BODY_BYTES, BODY_DATA_MARKER, MAX_BODY_DATA_BYTES } from '../generated/sim.js';

const LINE_FEED = 10;

/** The line for one body's data. It is empty if JSON has nothing for the value, as for a function. */
export function dataLine(id: number, data: unknown): string {
  try {
    const json = JSON.stringify(data) as string | undefined;
    return json === undefined ? '' : `${id} ${json}\n`;
  } catch (cause) {
    throw new TypeError(`the data of body ${id} must be JSON, with no cycle and no BigInt: ${String(cause)}`, {
      cause,
    });
  }
}

/** A view of `bodies`, followed by these lines. */
export function appendData(bodies: Uint8Array, lines: string): Uint8Array {
  const encoder = new TextEncoder();
  const data = encoder.encode(lines);
  if (data.length > MAX_BODY_DATA_BYTES) {
    throw new RangeError(
      `the data of all bodies has ${data.length} bytes as JSON, and the limit is ${MAX_BODY_DATA_BYTES}: give them only what is drawn`,
    );
  }
  const padded = Math.ceil(data.length / BODY_BYTES) * BODY_BYTES;
  const view = new Uint8Array(bodies.length + padded + BODY_BYTES);
  view.set(bodies);
  view.fill(LINE_FEED, bodies.length).set(data, bodies.length);
  view.set(encoder.encode(BODY_DATA_MARKER), view.length - BODY_BYTES);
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
