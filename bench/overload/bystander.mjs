// A client at another address, in a process of its own so that the load's generator cannot delay it.
// It measures round trips until its parent sends a message, and answers with the times in ms.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { Agent, get } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Wire } from '../../tests/hub/support/wire.mjs';

/** Within the rate at which the relay answers an address that has no allocation. */
const PAUSE_MS = 20;
const GIVE_UP_MS = 10_000;
const server = JSON.parse(process.argv[2]);
const localAddress = '127.0.0.2';

const [reader, writer, emitter, subscriber] = await Promise.all(
  [1, 2, 3, 4].map(() => Wire.logIn(server, {}, { localAddress })),
);
await subscriber.subscribe('own');
const agent = new Agent({ keepAlive: true, localAddress });
const udp = createSocket('udp4').bind(0, localAddress);
const BINDING_REQUEST = Buffer.from('000100002112a442', 'hex');

const roundTrips = {
  'An event from one client to another': () => {
    emitter.send('EVENT.EMIT', { name: 'own', data: '1' });
    return subscriber.expect('EVENT.EMIT');
  },
  'A record write, committed to the database': () =>
    writer.ask(
      'RECORD.CREATEANDUPDATE',
      { name: 'own', data: '{}', version: -1, isWriteAck: true, correlationId: '1' },
      'RECORD.WRITE_ACKNOWLEDGEMENT',
    ),
  'A record read from the database': () => reader.ask('RECORD.READ', { name: 'own' }, 'RECORD.READ_RESPONSE'),
  'An HTTP request': async () => {
    const [response] = await once(get(`${server.url}/health-check`, { agent }), 'response');
    if (response.statusCode !== 200) throw new Error(`the bystander got HTTP ${response.statusCode}`);
    await buffer(response);
  },
  'A STUN request': () => {
    udp.send(Buffer.concat([BINDING_REQUEST, randomBytes(12)]), server.turnPort, '127.0.0.1');
    return once(udp, 'message');
  },
};

for (const roundTrip of Object.values(roundTrips)) await roundTrip();
let isOver = false;
process.once('message', () => (isOver = true));
process.once('disconnect', () => process.exit());
process.send('ready');

async function measure([name, roundTrip]) {
  const times = [];
  while (!isOver) {
    const start = performance.now();
    const watchdog = setTimeout(() => assert.fail(`${name} had no answer`), GIVE_UP_MS);
    await roundTrip();
    clearTimeout(watchdog);
    times.push(performance.now() - start);
    await sleep(PAUSE_MS);
  }
  return [name, times];
}

process.send(await Promise.all(Object.entries(roundTrips).map(measure)));
