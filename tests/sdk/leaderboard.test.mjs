// The leaderboard example, with a real server and real matches.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { decodeJwt, decodeProtectedHeader, generateKeyPair, SignJWT } from 'jose';
import { Match } from 'tickseal/match';
import { Room, SeatKey } from 'tickseal/rooms';
import { launchChromium, newPage } from '../support/browser.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { press, waitForText } from '../support/demo.mjs';
import { ARENA, arenaRules } from '../support/player.mjs';
import { freePort } from '../support/ports.mjs';
import { root, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { importSource } from './bundle.mjs';
import { sdkPage } from './support.mjs';

const [JWT_SECRET, OPERATOR_TOKEN] = ['a secret of thirty-two characters', 'the-token-of-the-operator'];

/** As the README does. Each must be told of the other, so the backend's port is chosen first. */
async function startBoth(t, settings = {}) {
  const port = await freePort();
  const backend = `http://127.0.0.1:${port}`;
  const readme = readFileSync(join(root, 'examples/leaderboard/README.md'), 'utf8');
  const [, flags, start] = /^tickseal serve (.*?) &\nMODULE=.*? (npm start .*?)$/ms.exec(readme);
  const values = { '"$JWT_SECRET"': JWT_SECRET, '"$OPERATOR_TOKEN"': OPERATOR_TOKEN };
  const words = flags.replaceAll('http://127.0.0.1:3000', backend).split(/[\s\\]+/);
  const server = await startServer(t, { args: words.map((word) => values[word] ?? word) });
  const own = { JWT_SECRET, OPERATOR_TOKEN, MODULE: ARENA, TICKS: '60', TICKSEAL_URL: server.url, PORT: port };
  const child = spawn('sh', ['-c', start], {
    cwd: root,
    env: { ...process.env, ...own, ...settings },
    stdio: ['ignore', 'pipe', 'inherit'],
    detached: true,
  });
  // npm does not pass this signal on, so it goes to the group.
  t.after(() => child.exitCode === null && process.kill(-child.pid, 'SIGKILL'));
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  await until('the backend', () => {
    assert.equal(child.exitCode, null, output);
    return output.includes('The leaderboard is at');
  });
  const call = async (path, body, token) => {
    const response = await fetch(
      backend + path,
      body && { method: 'POST', body: JSON.stringify(body), headers: { authorization: `Bearer ${token}` } },
    );
    return response.ok ? response.json() : response.status;
  };
  return { server, backend, call };
}

/** In the page: plays the room with each token, and gives the replay's id. A dash without a direction moves nothing, so it is a draw unless the token `leaver` leaves. */
async function play(tokens, entry, leaver) {
  const { GameModule, Match, Room, SeatKey, next } = globalThis;
  const player = async (token) => {
    const room = await Room.join({ game: 'arena', login: { token }, key: new SeatKey(), ...entry });
    const game = await GameModule.load(room.server, room.state.rules.module);
    const [[round]] = await Promise.all([next(room, 'round'), room.ready()]);
    const match = await Match.start(room, round, { game, command: () => [16] });
    return token === leaver ? match.leave() : match.report();
  };
  return (await Promise.all(tokens.map(player)))[0].id;
}

test('only a signed, rankable result of a booked match counts, and only once', async (t) => {
  const [{ server, call }, browser] = await Promise.all([startBoth(t), launchChromium(t)]);
  const tokens = [];
  for (const name of ['ada', 'bo']) tokens.push((await call('/login', { name, password: `${name} password` })).token);
  assert.equal(await call('/login', { name: 'ada', password: 'bo password' }), 401);
  assert.equal(await call('/challenge', { opponent: 'bo' }, 'no token'), 401);
  const [booking, same] = await Promise.all([
    call('/challenge', { opponent: 'bo' }, tokens[0]),
    call('/challenge', { opponent: 'ada' }, tokens[1]),
  ]);
  assert.deepEqual(same, booking);

  const page = await sdkPage(browser, `${server.url}/health-check`, server);
  const refusal = await page.evaluate(
    (entry) => globalThis.Room.join({ game: 'arena', login: { token: 'wrong' }, ...entry }).catch(({ code }) => code),
    booking,
  );
  assert.equal(refusal, 'refused');
  const ownRoom = { code: 'own', room: { size: 2, rules: arenaRules({ mode: 'refereed', ticks: 60 }) } };
  const ids = await Promise.all([booking, ownRoom].map((entry) => page.evaluate(play, tokens, entry, tokens[1])));
  const reportOf = async (id) => (await fetch(`${server.url}/v1/replays/${id}`)).json();
  const [booked, own] = await Promise.all(ids.map(reportOf));
  assert.deepEqual([booked.rankable, own.rankable], [true, true]);

  const wins = async () => Object.fromEntries((await call('/leaderboard')).map(({ name, wins }) => [name, wins]));
  const expected = { ada: 1, bo: 0 };
  await until('the webhook', async () => Object.values(await wins()).some(Boolean));
  for (const { signed } of [booked, own]) assert.deepEqual(await call('/verdicts', { signed }), { counted: false });
  const { privateKey } = await generateKeyPair('EdDSA');
  const forged = await new SignJWT(decodeJwt(booked.signed))
    .setProtectedHeader(decodeProtectedHeader(booked.signed))
    .sign(privateKey);
  assert.equal(await call('/verdicts', { signed: forged }), 401);
  assert.deepEqual(await wins(), expected);

  const rematch = await call('/challenge', { opponent: 'bo' }, tokens[0]);
  assert.notDeepEqual(rematch, booking);
  const draw = await reportOf(await page.evaluate(play, tokens, rematch));
  assert.deepEqual([draw.rankable, JSON.parse(draw.result).winners], [true, [0, 1]]);
  // Either this or the webhook settles it.
  await call('/verdicts', { signed: draw.signed });
  assert.deepEqual(await wins(), expected);
});

test('a TypeScript game is counted when the server has its bundle', async (t) => {
  const source = 'tests/games/sources/tags.ts';
  const { server, call } = await startBoth(t, { MODULE: 'script:tags@1', GAME: 'tags', OPTIONS: '60' });
  const [headers, body] = [{ authorization: `Bearer ${OPERATOR_TOKEN}` }, readFileSync(bundleGame(t, source))];
  assert.ok((await fetch(`${server.url}/v1/games`, { method: 'POST', headers, body })).ok);
  const { tags: game } = await importSource(source);
  const logins = [];
  for (const name of ['ada', 'bo']) logins.push(await call('/login', { name, password: `${name} password` }));
  const { code } = await call('/challenge', { opponent: 'bo' }, logins[0].token);

  const player = async (login, seat) => {
    const room = await Room.join({ server: server.url, game: 'tags', code, login, key: new SeatKey() });
    t.after(() => room.leave());
    const [round] = await Promise.all([new Promise((resolve) => room.on('round', resolve)), room.ready()]);
    await (
      await Match.start(room, round, { game, command: () => Array(seat).fill(1) })
    ).ended;
  };
  await Promise.all(logins.map(player));
  const leader = await until('the webhook', async () => (await call('/leaderboard')).find(({ wins }) => wins));
  assert.deepEqual(leader, { name: 'bo', wins: 1 });
});

test('a booking that is cancelled is not handed out again', async (t) => {
  const { server, call } = await startBoth(t);
  const { token } = await call('/login', { name: 'ada', password: 'ada password' });
  await call('/login', { name: 'bo', password: 'bo password' });
  const challenge = async () => (await call('/challenge', { opponent: 'bo' }, token)).code;
  const code = await challenge();
  assert.equal(await challenge(), code);
  const headers = { authorization: `Bearer ${OPERATOR_TOKEN}` };
  assert.ok((await fetch(`${server.url}/v1/rooms/${code}`, { method: 'DELETE', headers })).ok);
  assert.notEqual(await challenge(), code);
});

test('two visitors sign up on the page, challenge each other and play', async (t) => {
  const [{ backend }, browser] = await Promise.all([startBoth(t), launchChromium(t)]);
  const pages = [];
  for (const name of ['ada', 'bo']) {
    const page = await newPage(browser);
    await page.goto(backend);
    await page.type('[name=name]', name);
    await page.type('[name=password]', `${name} password`);
    await press(page, '#login button');
    await waitForText(page, '#status', /^You are logged in/);
    pages.push(page);
  }
  for (const [page, opponent] of [
    [pages[0], 'bo'],
    [pages[1], 'ada'],
  ]) {
    await page.type('[name=opponent]', opponent);
    await press(page, '#challenge button');
  }
  for (const page of pages) {
    await waitForText(page, '#status', /^The match is over$/);
    await waitForText(page, '#leaders', /^ada: 0bo: 0$/);
    assert.deepEqual(page.errors, []);
  }
});
