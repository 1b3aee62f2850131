// The loads of the hub's benchmark. Each takes a server that has just started, and gives figures.

import { readFileSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Wire } from '../../tests/hub/support/wire.mjs';

const ROOMS = 50;
const SUBSCRIBERS = 8;
const PAYLOAD = JSON.stringify('x'.repeat(198));
const WARM_UP_ROUNDS = 200;
const ROUNDS = 400;

const CONNECTIONS = 5000;
/** How long a runtime gets to collect its garbage before its memory is read. */
const SETTLE_MS = 5000;

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

/** User and system time of all threads, in microseconds. The kernel counts it in hundredths of a second. */
function cpuTime({ pid }) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /, '')
    .split(' ')
    .slice(11, 13);
  return (Number(user) + Number(system)) * 10_000;
}

async function settledKiB({ pid }) {
  await sleep(SETTLE_MS);
  return Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmRSS:\s*(\d+)/m)[1]);
}

/** CPU for each delivery, when each room's writer sends again as soon as all its subscribers have the last. */
async function cpuPerDelivery(server, subscribe, write) {
  const rooms = await times(ROOMS, async (n) => {
    const [name, writer] = [`room/${n}`, await Wire.logIn(server)];
    let [sent, missing, delivered] = [0, 0];
    const subscribers = await times(SUBSCRIBERS, () => Wire.logIn(server));
    for (const wire of subscribers) {
      await subscribe(wire, name);
      wire.onMessage = (bytes) => bytes.length > PAYLOAD.length && --missing === 0 && delivered();
    }
    return () =>
      new Promise((resolve) => {
        [missing, delivered] = [SUBSCRIBERS, resolve];
        write(writer, name, ++sent);
      });
  });
  const play = (rounds) =>
    times(ROOMS, async (n) => {
      for (let round = 0; round < rounds; round++) await rooms[n]();
    });
  await play(WARM_UP_ROUNDS);
  const before = cpuTime(server);
  await play(ROUNDS);
  return (cpuTime(server) - before) / (ROOMS * ROUNDS * SUBSCRIBERS);
}

export async function events(server) {
  const write = (writer, name) => writer.send('EVENT.EMIT', { name, data: PAYLOAD });
  return { 'µs of CPU a delivered event': await cpuPerDelivery(server, (wire, name) => wire.subscribe(name), write) };
}

export async function patches(server) {
  const write = (writer, name, version) => writer.send('RECORD.PATCH', { name, version, path: 'a.b', data: PAYLOAD });
  return { 'µs of CPU a delivered patch': await cpuPerDelivery(server, (wire, name) => wire.openRecord(name), write) };
}

export async function memory(server) {
  const idle = await settledKiB(server);
  const wires = [];
  while (wires.length < CONNECTIONS) {
    wires.push(...(await times(100, (n) => Wire.logIn(server, { username: `user${wires.length + n}` }))));
  }
  const connected = await settledKiB(server);

  await Promise.all(wires.map((wire) => wire.subscribe('news')));
  (await Wire.logIn(server)).send('EVENT.EMIT', { name: 'news', data: JSON.stringify('x'.repeat(32 * 1024)) });
  await Promise.all(wires.map((wire) => wire.expect('EVENT.EMIT')));
  const fed = await settledKiB(server);
  if (readdirSync(`/proc/${server.pid}/fd`).length < CONNECTIONS) throw new Error('connections were lost');
  return {
    'MiB idle': idle / 1024,
    'KiB a connection': (connected - idle) / CONNECTIONS,
    'KiB a connection, after 32 KiB each': (fed - idle) / CONNECTIONS,
  };
}

/** Every client has a record of its own and an event, and is back when it has both again. */
export async function reconnect(server) {
  const connect = async (n) => {
    const wire = await Wire.logIn(server, { username: `user${n}` });
    await wire.subscribe(`room/${n >> 3}`);
    await wire.openRecord(`player/${n}`);
    return wire;
  };
  const wires = [];
  while (wires.length < CONNECTIONS) wires.push(...(await times(100, (n) => connect(wires.length + n))));
  // So that the records are on disk, and must be loaded from there.
  await sleep(1000);
  const start = performance.now();
  for (const wire of wires) wire.socket.terminate();
  await times(CONNECTIONS, connect);
  return { 's until all are back': (performance.now() - start) / 1000 };
}
