// `Room.ranked` and `play({ ladder })`, against a real server.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { deviceLogin } from 'tickseal/device';
import { play } from 'tickseal/play';
import { localSignaler, Room, SeatKey } from 'tickseal/rooms';
import { ARENA } from '../support/player.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const OPERATOR_TOKEN = 'the-token-of-the-operator';

async function startLadder(t, settings = '') {
  const file = join(tempDir(), 'ladders.toml');
  const ladder = 'game = "arena"\nversion = "1"\nsize = 2\noptions = { ticks = 30 }\ndevices = true';
  writeFileSync(file, `[ladders.duel]\n${ladder}\n${settings}\n`);
  const args = ['--device-logins', '--ladders', file, '--operator-token', OPERATOR_TOKEN];
  return { args, server: await startServer(t, { args }) };
}

const newcomer = ({ url }) => ({
  server: url,
  ladder: 'duel',
  login: deviceLogin({ storage: null }),
  key: new SeatKey(),
});

/** Gives the wait, and the code of each interruption, with `queued` for each entry into the queue. */
function queue(t, server, options = {}) {
  const [steps, cancel] = [[], new AbortController()];
  const onQueue = (interruption) => steps.push(interruption?.code ?? 'queued');
  const game = { game: 'arena', version: '1' };
  const room = Room.ranked({ ...newcomer(server), ...game, signal: cancel.signal, onQueue, ...options });
  const settled = room.catch(() => undefined);
  t.after(async () => {
    cancel.abort();
    await (await settled)?.leave();
  });
  return { room, steps, cancel };
}

function playRanked(t, server, options = {}) {
  const game = { name: 'arena', version: '1', module: ARENA };
  const [session, texts] = [play({ ...newcomer(server), game, command: () => [1], ...options }), new Set()];
  session.on('change', () => texts.add(`${session.status.phase}: ${session.status.text}`));
  t.after(() => session.leave());
  return { session, texts };
}

test('a wait can be cancelled, and outlasts a restart of the server', async (t) => {
  const { server, args } = await startLadder(t);
  const gone = queue(t, server);
  await until('the first to queue', () => gone.steps.length > 0);
  gone.cancel.abort();
  await assert.rejects(gone.room, { code: 'closed' });

  const ada = queue(t, server, { name: 'Ada' });
  await until('Ada to queue', () => ada.steps.length > 0);
  await server.stop('SIGKILL');
  await startServer(t, { args, dataDir: server.dataDir, httpPort: server.httpPort });
  const rooms = await Promise.all([ada.room, queue(t, server).room]);
  assert.equal(rooms[0].state.code, rooms[1].state.code);
  assert.deepEqual(rooms.map(({ seat }) => seat).toSorted(), [0, 1]);
  assert.deepEqual([ada.steps[1], ada.steps.at(-1)], ['unreachable', 'queued']);
});

test('what waiting cannot fix is refused at once', async (t) => {
  const { server } = await startLadder(t);
  for (const [options, code] of [
    [{ ladder: 'blitz' }, 'no-such-ladder'],
    [{ version: '0' }, 'version-mismatch'],
    [{ login: {} }, 'not-invited'],
    [{ signaler: localSignaler() }, 'bad-request'],
    [{ signal: AbortSignal.abort() }, 'closed'],
    [{ server: 'http://127.0.0.1:1' }, 'unreachable'],
  ])
    await assert.rejects(queue(t, server, options).room, { code });
});

test('a session queues only once it has loaded, and can leave before that', async (t) => {
  const { server } = await startLadder(t);
  let finish;
  const loading = new Promise((resolve) => (finish = resolve));
  const [slow, gone] = [playRanked(t, server, { loading }).session, playRanked(t, server, { loading }).session];
  const rooms = await Promise.all([queue(t, server).room, queue(t, server).room]);
  assert.equal(rooms[0].state.code, rooms[1].state.code);
  await gone.leave();
  assert.deepEqual([slow.status.phase, gone.status.phase, gone.error], ['connecting', 'ended', undefined]);
  finish();
  await until('the slow one to queue', () => slow.status.phase === 'queued');

  const gameless = playRanked(t, server, { game: { name: 'arena', version: '1' } }).session;
  await until('a page without a game to fail', () => gameless.error);
  assert.equal(gameless.error.code, 'bad-request');
});

test('a player whose room is cancelled on the way there queues again', async (t) => {
  const { server } = await startLadder(t);
  const [device, rival] = [deviceLogin({ storage: null }), queue(t, server)];
  let connections = 0;
  // The second connection is the one that joins.
  const login = async () => {
    if (++connections !== 2) return device();
    const headers = { authorization: `Bearer ${OPERATOR_TOKEN}` };
    await fetch(`${server.url}/v1/rooms/${(await rival.room).state.code}`, { method: 'DELETE', headers });
    return device();
  };
  const ada = queue(t, server, { login });
  await until('Ada to queue again', () => ada.steps.length === 3);
  assert.deepEqual(ada.steps, ['queued', 'no-such-room', 'queued']);
});

test('a session queues again when its opponent does not come, and when it is asked to', async (t) => {
  const { server } = await startLadder(t, 'show_up_seconds = 5');
  const ada = playRanked(t, server);
  await queue(t, server).room;
  await until('Ada to queue again', () => ada.texts.has('queued: Not everybody came: looking for another match…'));
  assert.ok(ada.texts.has('queued: Looking for a match…'));

  const bo = playRanked(t, server);
  const [matches, sessions] = [new Set(), [ada.session, bo.session]];
  ada.session.on('match', ({ header }) => matches.add(header.body.match));
  await until('the match to end', () => sessions.every(({ status }) => status.phase === 'ended'));
  for (const session of sessions) session.again();
  await until('a second match', () => matches.size === 2);

  const alone = playRanked(t, server).session;
  await until('the third to queue', () => alone.status.phase === 'queued');
  await alone.leave();
  assert.deepEqual([alone.error, alone.room, alone.status.phase], [undefined, undefined, 'ended']);
});
