// Duels in `refereed` mode, played with the browsers' netcode in a process of its own. The game is
// an empty script, since the server only seals it. Commands change seven times a second.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { initSync, Session } from '../../sdk/src/match/generated/netcode.js';
import { openRoom, takeSeat } from '../../tests/support/seats.mjs';
import { root } from '../../tests/support/server.mjs';

const [server, matches] = process.argv.slice(2).map((argument) => JSON.parse(argument));
const zero = () => 0;
const GAME = {
  abi_version: () => 1,
  init: zero,
  write: zero,
  step: zero,
  save: zero,
  load: zero,
  hash: () => 0n,
  result: zero,
  view: zero,
  read: () => new Uint8Array(),
};

initSync({ module: readFileSync(join(root, 'sdk/src/match/generated/netcode_bg.wasm')) });
process.once('disconnect', () => process.exit());

async function play(room, seat) {
  const { socket } = await takeSeat({ after: zero }, server, room, seat);
  const session = new Session(JSON.stringify(room.header), undefined, room.players[seat].seed, GAME, '{}');
  const now = () => Date.now() - room.header.body.startMs;
  socket
    .removeAllListeners('message')
    .on('message', (bytes, isBinary) => isBinary && session.receive(undefined, bytes, now()));
  const outlet = { send: (peer, bytes) => peer === undefined && socket.send(bytes.slice()) };
  setInterval(() => session.update(now(), Uint8Array.of(1 + seat + ((now() / 150) & 15)), false, outlet), 16);
}

for (let count = 0; count < matches; count++) {
  const hubClients = [];
  const room = await openRoom({ after: (close) => hubClients.push(close) }, server, 'refereed', 0, {
    module: 'script:empty@1',
  });
  await room.start();
  await Promise.all([0, 1].map((seat) => play(room, seat)));
  // The address's connections to the hub are left to the other loads.
  for (const close of hubClients) close();
}
process.send('ready');
