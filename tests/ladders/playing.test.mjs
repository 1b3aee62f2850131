// Ladders from their file to their standings, with the real queue and the SDK.

import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { deviceLogin } from 'tickseal/device';
import { Room, SeatKey } from 'tickseal/rooms';
import { codeBlock } from '../docs/page.mjs';
import { importSource } from '../sdk/bundle.mjs';
import { call, judged } from '../support/api.mjs';
import { bundleGame, CLICKER } from '../support/bundles.mjs';
import { newKey } from '../support/by-hand.mjs';
import { dataDirWithCache, startServer, tempDir } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { replayOf, simulate, sqlOf } from './simulated.mjs';
import {
  assertAudit,
  history,
  laddersFile,
  playRanked,
  standings,
  startLadders,
  strike,
  untilEntries,
} from './support.mjs';

const TICKS = 60;

describe('ladders', { concurrency: 2, timeout: 300_000 }, () => {
  test('a day’s scores have one seed, and are those that the server played', async (t) => {
    const server = await startLadders(t, { daily: 'size = 1\ndeadline_ms = 4000' }, TICKS);
    const [ada, bo] = [
      playRanked(t, server, 'daily', 9, { name: '<b>Ada</b>' }),
      playRanked(t, server, 'daily', 1, { name: 'Bo' }),
    ];
    await until('Bo’s header', () => bo.header);
    const forged = await judged(server, replayOf(bo.header, newKey(), [255]));
    assert.deepEqual([forged.verdict, forged.settles], ['tampered', false]);

    await untilEntries(server, 'daily', 2);
    const entries = (await history(server, 'daily')).slice(1);
    const [first, second] = [ada, bo].map(({ user }) => entries.find(({ players }) => players[0].user === user));
    // Midnight may fall between the two.
    assert.equal(ada.header.body.seed === bo.header.body.seed, first.day === second.day);
    for (const [{ day, replay, players }, name, most] of [
      [first, '<b>Ada</b>', 9 * TICKS],
      [second, 'Bo', TICKS],
    ]) {
      const [score] = JSON.parse((await call(server, `replays/${replay}`)).result).scores;
      const rank = await call(server, `ladders/daily/players/${players[0].user}?day=${day}`);
      assert.deepEqual([rank.name, rank.rating], [name, score]);
      assert.ok(score > 0 && score <= most, `${score}`);
    }
    await assertAudit(server, 'daily', 0, /matches: 2, no-shows: 0, standings: 2/);
  });

  test('a TypeScript game from the web root is rated in hosted, and the audit plays its bundle', async (t) => {
    const [bundle, webRoot] = [bundleGame(t, CLICKER), tempDir()];
    copyFileSync(bundle, join(webRoot, 'clicker.js'));
    const keys = `game = "clicker"\nversion = "1"\nsize = 2\nmode = "hosted"\noptions = ${2 * TICKS}\ndevices = true`;
    const args = ['--device-logins', '--web-root', webRoot, '--ladders', laddersFile(`[ladders.duel]\n${keys}\n`)];
    const server = await startServer(t, { args, dataDir: dataDirWithCache() });
    const { clicker: game } = await importSource('tests/games/sources/clicker.ts');
    const players = [1, 0].map((clicks) => playRanked(t, server, 'duel', clicks, { game }));

    await untilEntries(server, 'duel', 1);
    const listed = (await standings(server, 'duel')).map(({ user, rating }) => [user, Math.round(rating)]);
    assert.deepEqual(listed, [
      [players[0].user, 1658],
      [players[1].user, 1342],
    ]);
    await assertAudit(server, 'duel', 0, /matches: 1, no-shows: 0, standings: 2/);
  });

  test('a no-show costs the absentee alone, and whoever is struck out cannot queue', async (t) => {
    const server = await startLadders(t, { duel: 'size = 2\nshow_up_seconds = 8' }, TICKS);
    const login = deviceLogin({ storage: null });
    const queue = () => Room.ranked({ server: server.url, ladder: 'duel', game: 'tally', login, key: new SeatKey() });
    playRanked(t, server, 'duel', 1);
    await (await queue()).leave();

    await untilEntries(server, 'duel', 1);
    const listed = (await standings(server, 'duel')).map(({ user, rating }) => [user, Math.round(rating)]);
    assert.deepEqual(listed, [[login.user, 1342]]);
    await assertAudit(server, 'duel', 0, /matches: 0, no-shows: 1, standings: 1/);

    await strike(server, 'duel', { user: login.user, reason: 'never comes' });
    await assert.rejects(queue(), { code: 'not-invited' });
  });

  test('a result without winners or scores moves nothing, and is logged', async (t) => {
    const server = await startLadders(t, { duel: 'size = 2' }, 1);
    const { matches, book } = await simulate(server, sqlOf(server), 'duel', { count: 1, players: 2 });
    sqlOf(server)(`UPDATE replays SET report = json_set(report, '$.result', '{"winner":0}')`);
    book();
    const line = `ladder duel, match ${matches[0].match}: it moves nothing, since its result has neither`;
    await until('the log', () => server.output().includes(line));
    assert.deepEqual(await standings(server, 'duel'), []);
  });

  test('a mistake in the file stops the start, and names the line', async (t) => {
    for (const [keys, message] of [
      ['size = two', /line 3: /],
      ['size = 2\noptions = { ticks = "long" }', /line 4: the game does not start with this ladder's options/],
      ['size = 1\noptions = { ticks = 60 }', /line 3: the game does not start with this size/],
      [`size = 2\nmodule = "${'07'.repeat(32)}"`, /line 4: the server has no game 0707.*tickseal game add/],
    ]) {
      const args = ['--ladders', laddersFile(`[ladders.duel]\ngame = "arena"\n${keys}\n`)];
      await assert.rejects(startServer(t, { args }), message);
    }
    await assert.rejects(startServer(t, { args: ['--ladders', `${tempDir()}/gone.toml`] }), /--ladders .*gone\.toml/);
  });

  test('the guide’s file starts, and the routes refuse what is wrong', async (t) => {
    const file = laddersFile(codeBlock('docs/guides/ladders.md', '[ladders.duel]'));
    const server = await startServer(t, { args: ['--ladders', file] });
    assert.match(server.output(), /the ladder duel takes devices, which need --device-logins/);
    assert.deepEqual(await call(server, 'ladders/duel'), { status: 200, standings: [], next: null });
    for (const [path, status] of [
      ['blitz', 404],
      ['duel?limit=0', 400],
      ['duel?limit=101', 400],
      ['duel?after=x', 400],
      ['duel?day=2026-01-31', 400],
      ['duel?colour=red', 400],
      ['duel/players/%00', 404],
      ['duel/history?match=1', 400],
      ['duel/history?order=best', 400],
    ]) {
      const answer = await call(server, `ladders/${path}`);
      assert.deepEqual([answer.status, typeof answer.error], [status, 'string'], path);
    }
    assert.equal((await strike(server, 'duel', [])).status, 400);
    assert.equal((await strike(server, 'duel', { user: 'nobody', reason: 'x' })).status, 404);
    assert.equal((await strike(server, 'duel', { user: 'a', reason: 'x'.repeat(9000) })).status, 413);
  });
});
