// What players who collude can do to the replay of a `mesh` match.

import { createHash } from 'node:crypto';
import { SeatKey } from 'tickseal/rooms';
import { expand, signed, toLines, toText } from '../support/by-hand.mjs';

/** The same match, in which every seat has signed `result` instead. `seeds` are the seats' secrets. */
export function withResult(replay, result, seeds) {
  const lines = toLines(replay);
  let { sealer, match } = lines[0].header.body;
  const sign = (kind, body, seat) =>
    signed(kind, match, body, { sign: (bytes) => new SeatKey(Uint8Array.from(seeds[seat])).sign(`${bytes}`) });
  for (const [index, line] of lines.entries()) {
    sealer = line.term?.body.sealer ?? sealer;
    if (line.checkpoint?.body.result)
      line.checkpoint = sign('checkpoint', { ...line.checkpoint.body, result }, line.checkpoint.body.seat);
    if (line.close) {
      const before = toText(expand(lines.slice(0, index)));
      const digest = createHash('sha256').update(before).digest('hex');
      line.close = sign('close', { ...line.close.body, digest }, sealer);
    }
  }
  return toText(lines);
}
