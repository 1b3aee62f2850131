// Matches of a TypeScript game on a server that has its bundle: cheats in `refereed`, and a body's data in each mode.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { SignJWT, createRemoteJWKSet, jwtVerify } from 'jose';
import * as matchSdk from 'tickseal/match';
import * as roomsSdk from 'tickseal/rooms';
import { importSource } from '../sdk/bundle.mjs';
import { call, callAsOperator } from '../support/api.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { hashOf } from '../support/games.mjs';
import { root, startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { RELEASED_PAGES, loadReleasedSdk } from './first-release.mjs';

const SOURCE = 'tests/games/sources/tags.ts';
const SECRET = 'a secret of thirty-two characters';
const TICKS = 120;
const SDK = { ...roomsSdk, ...matchSdk };
const { tags, tagAt } = await importSource(SOURCE);

const rules = (mode, options = `${TICKS}`) => SDK.rulesFor(tags, { mode, options });
const logIn = async (user) => ({
  token: await new SignJWT()
    .setProtectedHeader({ alg: 'HS256' })
    .setSubject(user)
    .setExpirationTime('1h')
    .sign(Buffer.from(SECRET)),
});

/** Books a match, and starts it with a page for each `{ game, sdk }`. Only seat 0 scores. */
async function play(t, server, rules, pages) {
  const users = ['ada', 'bo'].slice(0, pages.length);
  const body = JSON.stringify({ game: 'tags', users, rules });
  const { code, match: id } = await callAsOperator(server, 'rooms', { method: 'POST', body });
  const start = async ({ game = tags, sdk: { Match, Room, SeatKey } = SDK }, seat) => {
    const login = await logIn(users[seat]);
    const room = await Room.join({ server: server.url, game: 'tags', code, login, key: new SeatKey() });
    t.after(() => room.leave());
    const round = new Promise((resolve) => room.on('round', resolve));
    await room.ready();
    const match = await Match.start(room, await round, { game, command: () => (seat === 0 ? [1] : []) });
    t.after(() => Promise.allSettled([match.leave()]));
    return match;
  };
  return { id, matches: await Promise.all(pages.map(start)) };
}

const reportOn = (server, id) =>
  until('a verdict', async () => (await call(server, `matches/${id}`)).replays?.find(({ signed }) => signed));

/** What the backend of docs/guides/results.md records for a report on a match that it booked. */
async function recordedBySample(server, { match, signed }) {
  const [, sample] = readFileSync(join(root, 'docs/guides/results.md'), 'utf8').match(/```js\nimport .*\n([^]*?)```/);
  const recorded = [];
  const scope = { createRemoteJWKSet, jwtVerify, booked: new Set([match]), record: (...all) => recorded.push(all) };
  const code = `${sample.replace('https://play.example', server.url)}; return onWebhook;`;
  await new Function(...Object.keys(scope), code)(...Object.values(scope))({ signed });
  return recorded;
}

test('a server with a bundle', { concurrency: true, timeout: 180_000 }, async (t) => {
  const bundle = bundleGame(t, SOURCE);
  const server = await startServer(t, { args: ['--jwt-secret', SECRET] });
  const added = await callAsOperator(server, 'games', { method: 'POST', body: readFileSync(bundle) });
  assert.equal(added.module, 'script:tags@1', added.error);
  const released = await loadReleasedSdk();
  const { verifyReplay } = await import(pathToFileURL(join(RELEASED_PAGES, 'sdk/verify.js')));
  const cases = [];

  const cheats = {
    'closes the tab': [{}, 'verified'],
    'signs a false ending': [{ result: (state) => tags.result(state) && { winners: [1] } }, 'diverged'],
    'ends early': [{ result: ({ tick }) => tick === 30 && { winners: [1] } }, 'diverged'],
  };
  for (const [cheat, [change, verdict]] of Object.entries(cheats)) {
    const run = async (t) => {
      const pages = [{ sdk: released }, { game: { ...tags, ...change } }];
      const { id, matches } = await play(t, server, rules('refereed'), pages);
      const [winner, loser] = matches;
      if (!change.result) loser.impair({ loss: 1 });
      const { outcome, result } = await winner.ended;
      const report = await reportOn(server, id);
      assert.deepEqual(
        [outcome, report.verdict, report.seats, report.result, report.ticks, report.bundle],
        ['closed', verdict, change.result && [1], result, TICKS, hashOf(bundle)],
      );
      assert.deepEqual(await recordedBySample(server, report), [[['ada', 'bo'], JSON.parse(result)]]);
      assert.deepEqual(JSON.parse(result).winners, [0]);
      const replay = await (await fetch(`${server.url}/v1/replays/${report.id}/log`)).text();
      const again = await verifyReplay(replay, tags, { trust: [report.issuer] });
      assert.deepEqual([again.id, again.verdict, again.result, again.rankable], [report.id, verdict, result, true]);
    };
    cases.push(
      t.test(`a loser who ${cheat} still loses to a released page, and new and released backends count it`, run),
    );
  }

  cases.push(
    t.test('a false solo score is diverged, with the true result', async (t) => {
      const game = { ...tags, result: (state) => tags.result(state) && { scores: [9999] } };
      const { id, matches } = await play(t, server, rules('refereed'), [{ game }]);
      await matches[0].ended;
      const { verdict, message, result, settles } = await reportOn(server, id);
      assert.deepEqual([verdict, settles, JSON.parse(result).scores], ['diverged', true, matches[0].state.scores]);
      assert.match(message, /seat 0 signed a state or result that the commands do not lead to\.$/);
    }),

    t.test('a released page is told that it is too old for a hosted room', async (t) => {
      const entry = { server: server.url, game: 'tags', login: await logIn('ada') };
      const room = await SDK.Room.create({
        ...entry,
        key: new SDK.SeatKey(),
        room: { size: 2, rules: rules('hosted') },
      });
      t.after(() => room.leave());
      await assert.rejects(released.Room.join({ ...entry, code: room.state.code, key: new released.SeatKey() }), {
        code: 'version-mismatch',
        message: /^this page is too old for the room/,
      });
    }),

    t.test('a view that throws ends its hosted match, and the log says why', async (t) => {
      const { id, matches } = await play(t, server, rules('hosted', 'broken view'), [{}]);
      const { outcome, result } = await matches[0].ended;
      assert.deepEqual([outcome, result], ['closed', null]);
      await until('the log', () => new RegExp(`match ${id} has failed: .*nothing to draw`).test(server.output()));
    }),
  );

  for (const mode of ['mesh', 'refereed', 'hosted']) {
    const run = async (t) => {
      const { matches } = await play(t, server, rules(mode), [{}, {}]);
      const told = [];
      matches[1].on('event', ({ status, tick }) => status === 'confirmed' && told.push(tick));
      const check = (bodies) => {
        for (const { seat, value, data } of bodies) assert.deepEqual(data, seat === 0 ? tagAt(value) : undefined);
        return bodies[0]?.value;
      };
      await until('the last tick', () => check(matches[1].view()) + check(matches[1].confirmedView()) === 2 * TICKS);
      assert.deepEqual(
        told,
        Array.from({ length: TICKS }, (_, index) => index + 1),
      );
      assert.equal((await matches[0].report()).verdict, 'verified');
    };
    cases.push(t.test(`in ${mode}, a body has the data of the tick that is drawn, and every event comes`, run));
  }
  await Promise.all(cases);
});
