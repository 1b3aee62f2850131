// A player in a room of its own, in a process of its own so that the load's generator cannot delay it.
// It changes its name until its parent sends a message, and answers with the round trips in ms.

import { setTimeout as sleep } from 'node:timers/promises';
import { call, logIn } from './rooms-client.mjs';

const PAUSE_MS = 5;
const [hubUrl, token] = process.argv.slice(2);

const wire = await logIn({ hubUrl }, token, '127.0.0.1');
await call(wire, 'create', { protocol: 1, game: 'other', room: { size: 2 } });
let isOver = false;
process.once('message', () => (isOver = true));
process.once('disconnect', () => process.exit());
process.send('ready');

const times = [];
while (!isOver) {
  const start = performance.now();
  await call(wire, 'setPlayer', { name: `${times.length}` });
  times.push(performance.now() - start);
  await sleep(PAUSE_MS);
}
process.send(times);
