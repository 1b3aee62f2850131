// The set-ups of the guides, with the guides' own commands, settings and code.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { api, logIn, newClient, readItem, writeItem } from '../hub/support/clients.mjs';
import { SECRET } from '../hub/support/tokens.mjs';
import { echo, run, turnServer, uclient } from '../relay/peers.mjs';
import { startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { codeBlock, moduleUrl, serveFlags, variables } from './page.mjs';

const PRODUCTION = 'docs/guides/production.md';
const ROOM = { protocol: 1, game: 'chess', code: 'friday', room: { size: 2 } };
const ALLOW_ECHO = ['--allow-peer', '127.0.0.1'];

function file(text) {
  const path = join(tempDir(), 'file');
  writeFileSync(path, text);
  return path;
}

/** How many of ten packets come back from a peer through the relay. */
async function relayedPackets(t, server, { username, credential }) {
  const peer = ['-X', '-e', '127.0.0.1', '-r', `${await echo(t, '127.0.0.1')}`];
  return (await uclient(['-u', username, '-w', credential, ...peer], server.turnPort)).received;
}

function permissionsSetting() {
  const setting = codeBlock(PRODUCTION, 'TICKSEAL_PERMISSIONS_FILE');
  return variables(setting.replace('/etc/tickseal/permissions.yml', file(codeBlock(PRODUCTION, 'presence:'))));
}

test('by default, anybody may write records and use the relay', async (t) => {
  const server = await startServer(t, { args: ALLOW_ECHO });
  assert.equal((await api(server, writeItem('junk', { a: 1 })))[0].success, true);
  assert.equal(await relayedPackets(t, server, await turnServer(server)), 10);
});

test('the production guide’s permissions deny records, and rooms still work', async (t) => {
  const server = await startServer(t, { env: permissionsSetting() });
  const results = await api(server, writeItem('junk', { a: 1 }), readItem('junk'));
  for (const { error } of results) assert.match(error, /denied/i);

  const [ada, bo] = [await logIn(t, server), await logIn(t, server)];
  await assert.rejects(ada.record.setDataWithAck('junk', { a: 1 }), /MESSAGE_DENIED/);
  const messages = [];
  bo.event.subscribe('tickseal/rooms/message', ({ data }) => messages.push(data));
  for (const client of [ada, bo]) await client.rpc.make('tickseal/rooms/join', ROOM);
  await ada.rpc.make('tickseal/rooms/send', { data: 'e4' });
  await until('the message', () => messages.includes('e4'));
  assert.deepEqual(bo.errors, []);
});

test('the production guide’s login keeps rooms and relay credentials to those with its token', async (t) => {
  const login = variables(codeBlock(PRODUCTION, 'TICKSEAL_JWT_SECRET').replace('=SECRET', `=${SECRET}`));
  const server = await startServer(t, { args: ALLOW_ECHO, env: { ...permissionsSetting(), ...login } });
  assert.equal((await fetch(`${server.url}/v1/ice`)).status, 401);
  await assert.rejects(newClient(t, server).login({ username: 'ada' }));

  const { tokenFor } = await import(moduleUrl(codeBlock(PRODUCTION, 'SignJWT')));
  const token = await tokenFor('ada', SECRET);
  const { room } = await (await logIn(t, server, { token })).rpc.make('tickseal/rooms/join', ROOM);
  assert.deepEqual([room.players[0].user, room.players[0].authenticated], ['ada', true]);
  const credential = await turnServer(server, { headers: { authorization: `Bearer ${token}` } });
  assert.equal(await relayedPackets(t, server, credential), 10);
});

test('the relay guide’s backend makes credentials that work, but only from the right secret', async (t) => {
  const page = 'docs/guides/relay.md';
  const command = codeBlock(page, '--turn-secret-file').replace('203.0.113.7', '127.0.0.1');
  const flags = serveFlags(command.replace('/etc/tickseal/turn-secret', file(`${SECRET}\n`)));
  const server = await startServer(t, { args: [...flags, '--listen', '127.0.0.1', ...ALLOW_ECHO] });
  const { iceServersFor } = await import(moduleUrl(codeBlock(page, 'createHmac')));
  assert.equal(await relayedPackets(t, server, iceServersFor('ada', SECRET)[0]), 10);
  assert.equal(await relayedPackets(t, server, iceServersFor('ada', 'another secret')[0]), 0);
});

test('the hub guide’s client runs, and its server relays nothing', async (t) => {
  const page = 'docs/guides/hub.md';
  const server = await startServer(t, { args: [...serveFlags(codeBlock(page, 'tickseal serve')), ...ALLOW_ECHO] });
  const client = codeBlock(page, 'DeepstreamClient').replace('ws://127.0.0.1:8080/deepstream', server.hubUrl);
  const { stdout } = await run(process.execPath, ['--import', moduleUrl(client), '--eval', ''], { timeout: 60_000 });
  assert.equal(stdout, 'Hello\n{ best: 12 }\n');
  assert.equal(await relayedPackets(t, server, await turnServer(server)), 0);
});
