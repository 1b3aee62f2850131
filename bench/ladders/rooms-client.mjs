// The rooms API on a bare connection, which costs far less than the SDK's.

import { decode, Wire } from '../../tests/hub/support/wire.mjs';

/** `localAddress` is one of the loopback's. The hub shares its threads out by address. */
export function logIn(server, token, localAddress) {
  return Wire.logIn(server, { token }, { localAddress });
}

/** One request at a time. Events are skipped. */
export async function call(wire, verb, argument) {
  wire.send('RPC.REQUEST', { name: `tickseal/rooms/${verb}`, correlationId: '1', data: JSON.stringify(argument) });
  for (;;) {
    const { kind, data } = decode(await wire.nextBytes());
    if (kind === 'RPC.RESPONSE') return JSON.parse(data);
    if (kind === 'RPC.REQUEST_ERROR') throw new Error(`${verb} was refused: ${data}`);
  }
}
