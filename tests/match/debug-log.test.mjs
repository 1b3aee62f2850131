// With --log-level debug, a search for a match's id finds all that happened to it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startBackend } from '../postgres/nodes.mjs';
import { hello, knock, startMatch, takeSeat } from '../support/seats.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { playInNode } from './node-player.mjs';

test("a match's id finds its whole story in the debug log", { timeout: 120_000 }, async (t) => {
  const backend = await startBackend(t);
  backend.status = 500;
  const server = await startServer(t, { args: ['--log-level', 'debug', ...backend.args] });

  /** Waits for lines with the match's id that match `patterns`, in that order. */
  async function logged({ id }, ...patterns) {
    const story = () =>
      server
        .output()
        .split('\n')
        .filter((line) => line.includes(id))
        .join('\n');
    const inOrder = new RegExp(patterns.map(({ source }) => source).join('[^]*'), 'i');
    await until('the log', () => inOrder.test(story()), 30_000).catch(() => assert.match(story(), inOrder));
  }
  const inRoom = ({ state }) => new RegExp(`room.code="${state.code}"`);

  const [hosted, mesh] = await Promise.all([
    startMatch(t, server, 'hosted', 60),
    playInNode(t, [server, server, server], 'mesh', 360),
  ]);
  const impostor = await knock(t, server, hosted.id);
  impostor.socket.send(JSON.stringify({ ...hello(hosted, 0, impostor.challenge), seat: 1 }));
  await impostor.closed;
  const { socket } = await takeSeat(t, server, hosted, 1);
  socket.send(Buffer.of(200));
  await logged(hosted, /reason="no_such_seat"/);
  socket.close();
  await logged(
    hosted,
    /seat connected seat=1/,
    /frame.seat=1.*refused.*reason="no_such_seat"/,
    /seat disconnected seat=1 reason=PeerClosed/,
  );

  // A sealer who leaves hands over to another seat.
  const sealer = mesh.matches[mesh.matches[0].header.body.sealer];
  await until('the first seals', () => sealer.statistics().confirmed > 0);
  await sealer.leave();
  await mesh.matches.find((match) => match !== sealer).report();

  for (const match of [hosted, mesh]) await logged(match, /attempt=1.*the webhook did not take .* it answered 500/);
  backend.status = 204;
  const delivery = [/attempt=1.*the webhook did not take/, /attempt=\d.*the webhook took/];
  await logged(
    hosted,
    inRoom(hosted),
    /match started.*mode=Hosted/,
    /match ended/,
    /replay \w+ is verified/,
    ...delivery,
  );
  await logged(hosted, /refused.*reason="bad_proof"/);
  await logged(
    mesh,
    inRoom(mesh.rooms[0]),
    /match started.*mode=Mesh/,
    /seat connected seat=0/,
    /term began term=\d+ sealer=\d/,
    /replay uploaded/,
    /replay \w+ is verified/,
    ...delivery,
  );
});
