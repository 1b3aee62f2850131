// Players who take seats in rooms and matches by hand, without the SDK, and never move.

import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DeepstreamClient } from '@deepstream/client';
import WebSocket from 'ws';
import { root } from './server.mjs';

export const ARENA = readFileSync(join(root, 'crates/arena/current-module.txt'), 'utf8').trim();

function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  return {
    key: publicKey.export({ type: 'spki', format: 'der' }).subarray(-32).toString('hex'),
    prove: (challenge) => sign(null, Buffer.from(`tickseal/1/seat\n${challenge}`), privateKey).toString('hex'),
  };
}

/** Two players in a room of their own. `start` readies both, and gives the round's header. */
export async function openRoom(t, server, mode, ticks = 100_000, otherRules = {}) {
  const rules = { mode, module: ARENA, options: JSON.stringify({ ticks }), tickMicros: 16_667, deadlineMs: 400, ...otherRules };
  const room = { players: [], state: null };
  for (const { key, prove } of [newKey(), newKey()]) {
    const client = new DeepstreamClient(server.hubUrl, { maxReconnectAttempts: 0 });
    t.after(() => client.close());
    client.on('error', () => {});
    await client.login();
    const call = (verb, argument = {}) => client.rpc.make(`tickseal/rooms/${verb}`, argument);
    const entry = { protocol: 1, game: 'arena', player: { key, proof: prove(await call('challenge')) } };
    room.state = (await (room.state ? call('join', { ...entry, code: room.state.code }) : call('create', { ...entry, room: { size: 2, rules } }))).room;
    if (room.players.push({ call, prove }) === 2) client.event.subscribe('tickseal/rooms/state', (state) => (room.state = state));
  }
  room.start = async () => {
    for (const { call } of room.players) await call('ready', { ready: true });
    room.header = room.state.round.header;
    room.id = room.header.body.match;
    return room;
  };
  return room;
}

export const startMatch = async (...args) => (await openRoom(...args)).start();

/** A socket that has its challenge. `closed` gives the close code and its reason. */
export async function knock(t, server, id) {
  const socket = new WebSocket(`${server.url.replace('http', 'ws')}/v1/matches/${id}/live`);
  t.after(() => socket.terminate());
  const frames = [];
  socket.on('message', (data, isBinary) => isBinary && frames.push(data));
  const closed = new Promise((resolve) => socket.on('close', (code, reason) => resolve(`${code} ${reason}`)));
  const [challenge] = await once(socket, 'message');
  return { socket, frames, closed, challenge: `${challenge}` };
}

export const hello = (room, seat, challenge) => ({ header: room.header, seat, proof: room.players[seat].prove(challenge) });

export async function takeSeat(t, server, room, seat) {
  const connection = await knock(t, server, room.id);
  connection.socket.send(JSON.stringify(hello(room, seat, connection.challenge)));
  return connection;
}
