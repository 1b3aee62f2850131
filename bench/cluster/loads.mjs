// The loads of the cluster's benchmark.

import { setTimeout as sleep } from 'node:timers/promises';
import { Wire } from '../../tests/hub/support/wire.mjs';
import { cpuTime, measure } from './meter.mjs';

const PAYLOAD = JSON.stringify('x'.repeat(198));
const JOINS = 500;
const BYSTANDER_MS = 3000;

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));
let lastName = 0;

const KINDS = {
  event: {
    subscribe: (wire, name) => wire.subscribe(name),
    send: (wire, name) => wire.send('EVENT.EMIT', { name, data: PAYLOAD }),
  },
  patch: {
    subscribe: (wire, name) => wire.openRecord(name),
    send: (wire, name, version) => wire.send('RECORD.PATCH', { name, version, path: 'a.b', data: PAYLOAD }),
  },
};

/** Rooms whose writer sends again as soon as all its subscribers have the last. Those are on its node, or `across` on all the others. */
async function openRooms(nodes, { kind, rooms, subscribers, across }) {
  const wires = [];
  const connect = async (place) => wires[wires.push(await Wire.logIn(nodes[place % nodes.length])) - 1];
  const rounds = await times(rooms, async (room) => {
    const [name, writer] = [`room/${lastName++}`, await connect(room)];
    let [sent, missing, delivered] = [0, 0];
    for (let n = 0; n < subscribers; n++) {
      const wire = await connect(across ? room + 1 + (n % (nodes.length - 1)) : room);
      await KINDS[kind].subscribe(wire, name);
      wire.onMessage = (bytes) => bytes.length > PAYLOAD.length && --missing === 0 && delivered();
    }
    return () =>
      new Promise((resolve) => {
        [missing, delivered] = [subscribers, resolve];
        KINDS[kind].send(writer, name, ++sent);
      });
  });
  async function play(goesOn) {
    let messages = 0;
    await Promise.all(
      rounds.map(async (round) => {
        while (goesOn(messages)) await (messages++, round());
      }),
    );
    return messages;
  }
  return { play, close: () => wires.forEach(({ socket }) => socket.terminate()) };
}

/** The cost of one message, with all its deliveries. */
export async function messages(cluster, shape) {
  const { play, close } = await openRooms(cluster.nodes, shape);
  await play((sent) => sent < shape.messages / 5);
  return measure(cluster, () => play((sent) => sent < shape.messages)).finally(close);
}

/** The cost of a player who logs in, subscribes to an event and opens a new record. */
export async function joins(cluster) {
  const wires = [];
  const join = async (n) => {
    const name = `player/${lastName++}`;
    const wire = await Wire.logIn(cluster.nodes[n % cluster.nodes.length], { username: name });
    wires.push(wire);
    await wire.subscribe(name);
    await wire.openRecord(name);
  };
  const cost = await measure(cluster, async () => {
    while (wires.length < JOINS) await times(50, join);
    return wires.length;
  });
  for (const { socket } of wires) socket.terminate();
  return cost;
}

/** The CPU a second of a node whose own rooms are silent: while the other nodes are too, and while they are busy. */
export async function bystander({ nodes: [node, ...others] }) {
  const open = (nodes) =>
    Promise.all(
      Object.keys(KINDS).map((kind) => openRooms(nodes, { kind, rooms: 25, subscribers: 1, across: nodes.length > 1 })),
    );
  const [own, busy] = [await open([node]), await open(others)];
  async function watch(work) {
    const [began, before] = [performance.now(), cpuTime(node.pid)];
    const counts = await work(() => performance.now() < began + BYSTANDER_MS);
    const seconds = (performance.now() - began) / 1000;
    return [(cpuTime(node.pid) - before) / seconds, counts.reduce((a, b) => a + b, 0) / seconds];
  }
  const [quiet] = await watch(() => sleep(BYSTANDER_MS, []));
  const [beside, rate] = await watch((goesOn) => Promise.all(busy.map(({ play }) => play(goesOn))));
  for (const { close } of [...own, ...busy]) close();
  return { quiet, beside, rate };
}
