// What players who collude can do to the replay of a `mesh` match.

import { createHash } from 'node:crypto';
import { SeatKey } from 'tickseal/rooms';
import { canonical } from '../../sdk/dist/rooms/bus/header.js';

/** The same match, in which every seat has signed `result` instead. `seeds` are the seats' secrets. */
export function withResult(replay, result, seeds) {
  const lines = replay
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  let { sealer, match } = lines[0].header.body;
  const sign = (domain, body, seat) => ({
    body,
    signature: new SeatKey(Uint8Array.from(seeds[seat])).sign(`tickseal/1/${domain}\n${match}\n${canonical(body)}`),
  });
  let text = '';
  for (const line of lines) {
    sealer = line.term?.body.sealer ?? sealer;
    if (line.checkpoint?.body.result)
      line.checkpoint = sign('checkpoint', { ...line.checkpoint.body, result }, line.checkpoint.body.seat);
    if (line.close)
      line.close = sign(
        'close',
        { ...line.close.body, digest: createHash('sha256').update(text).digest('hex') },
        sealer,
      );
    text += `${canonical(line)}\n`;
  }
  return text;
}
