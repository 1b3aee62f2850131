// A matchbox peer that speaks the protocol by hand.

import assert from 'node:assert/strict';
import { Wire } from './wire.mjs';

export async function enter(server, room) {
  const wire = await Wire.open(`${server.url}/v1/matchbox/${room}`);
  const next = async () => JSON.parse(await wire.nextBytes());
  const send = (request) => wire.socket.send(JSON.stringify(request));
  const { IdAssigned: id } = await next();
  /** Fails if anything else was on its way to this peer. */
  const expectNothing = async () => {
    send({ Signal: { receiver: id, data: 'echo' } });
    assert.deepEqual(await next(), { Signal: { sender: id, data: 'echo' } });
  };
  return { id, wire, next, send, expectNothing };
}
