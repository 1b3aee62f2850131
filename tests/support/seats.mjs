// Players who take seats in rooms and matches by hand, without the SDK, and never move.

import { once } from 'node:events';
import { DeepstreamClient } from '@deepstream/client';
import WebSocket from 'ws';
import { ARENA, FIRST_ARENA, newKey } from './by-hand.mjs';

/** A client with a key of its own. `enter` proves that, or another player's. `state` follows its room. */
export async function logIn(t, server, login = {}) {
  const client = new DeepstreamClient(server.hubUrl, { maxReconnectAttempts: 0 });
  t.after(() => client.close());
  client.on('error', () => {});
  await client.login(login);
  const player = newKey();
  client.event.subscribe('tickseal/rooms/state', (state) => (player.state = state));
  player.call = (verb, argument = {}) => client.rpc.make(`tickseal/rooms/${verb}`, argument);
  player.prove = (challenge) => player.sign(`tickseal/1/seat\n${challenge}`);
  player.enter = async (verb, entry, { key, prove } = player) =>
    player.call(verb, {
      protocol: 1,
      features: ['hosted-scripts', 'format-2'],
      game: 'arena',
      player: { key, proof: prove(await player.call('challenge')) },
      ...entry,
    });
  return player;
}

/**
 * Two players in a room of their own, on one server or on one each. `start` readies both, and gives the round's header.
 * With the module `FIRST_ARENA` they are pages of the first release, and so the round has format 1.
 */
export async function openRoom(t, server, mode, ticks = 100_000, otherRules = {}) {
  const rules = {
    mode,
    module: ARENA,
    options: JSON.stringify({ ticks }),
    tickMicros: 16_667,
    deadlineMs: 400,
    ...otherRules,
  };
  const [host, guest] = [await logIn(t, server[0] ?? server), await logIn(t, server[1] ?? server)];
  const speaks = rules.module === FIRST_ARENA ? { features: undefined } : {};
  const { code } = (await host.enter('create', { ...speaks, room: { size: 2, rules } })).room;
  await guest.enter('join', { ...speaks, code });
  const room = {
    players: [host, guest],
    get state() {
      return guest.state;
    },
  };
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

export const hello = (room, seat, challenge) => ({
  ...(room.header.body.format > 1 && { version: 2 }),
  header: room.header,
  seat,
  proof: room.players[seat].prove(challenge),
});

export async function takeSeat(t, server, room, seat) {
  const connection = await knock(t, server, room.id);
  connection.socket.send(JSON.stringify(hello(room, seat, connection.challenge)));
  return connection;
}
