// What a server knows of how a match has ended, when players go away or sign what is false.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { importSource } from '../sdk/bundle.mjs';
import { call, callAsOperator } from '../support/api.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { startServer } from '../support/server.mjs';
import { until } from '../support/wait.mjs';
import { playInNode } from './node-player.mjs';

const SOURCE = 'tests/games/sources/tags.ts';
const { tags } = await importSource(SOURCE);

/** Only seat 1 scores. */
const command = ({ seat }) => (seat === 1 ? [1] : []);
const untilTick = (match, tick) => until(`tick ${tick}`, () => match.statistics().confirmed >= tick);
const reportOn = (server, id) =>
  until('a verdict', async () => (await call(server, `matches/${id}`)).replays?.find(({ signed }) => signed));

async function allSeatsEndEarly(t, server) {
  const game = { ...tags, result: ({ tick }) => tick === 30 && { winners: [0] } };
  const { id } = await playInNode(t, [server, server], 'refereed', 120, { game, command });
  const { verdict, seats, ticks, result, settles } = await reportOn(server, id);
  assert.deepEqual([verdict, seats, ticks, settles], ['diverged', [0, 1], 120, true]);
  assert.deepEqual(JSON.parse(result).winners, [1]);
}

async function honestSeats(t, server) {
  const { id } = await playInNode(t, [server, server], 'refereed', 60, { game: tags, command });
  assert.equal((await reportOn(server, id)).verdict, 'verified');
  await until('the log', () => new RegExp(`${id}.*not played again`).test(server.output()));
}

async function allSeatsLeave(t, server, mode) {
  // Far more than the test would wait for in real time.
  const [ticks, tickMicros] = [1000, 100_000];
  const { id, matches } = await playInNode(t, [server, server], mode, ticks, { game: tags, command, tickMicros });
  await Promise.all([matches[0].act('a move'), untilTick(matches[0], 10)]);
  await Promise.all(matches.map((match) => match.leave()));
  const report = await reportOn(server, id);
  assert.deepEqual([report.verdict, report.ticks, JSON.parse(report.result).winners], ['verified', ticks, [1]]);
  for (const { leftAt, signed, signedTicks } of report.participation)
    assert.deepEqual([leftAt > 0, signed, signedTicks >= leftAt], [true, true, true]);
}

async function meshLoserGoesSilent(t) {
  const server = await startServer(t, { args: ['--replay-access', 'operator'] });
  const { id, matches } = await playInNode(t, [server, server], 'mesh', 300, { game: tags, command });
  const sealer = matches[0].statistics().sealer;
  const [winner, loser] = [matches[sealer], matches[1 - sealer]];
  await untilTick(loser, 1);
  loser.impair({ loss: 1 });
  const upload = await winner.report();

  const { verdict, seats, lodged } = await until('the ending and the silence to be stored', async () => {
    const report = await callAsOperator(server, `replays/${upload.id}`);
    const statusOf = ({ seat }) => report.lodged?.players[seat].status;
    return statusOf(winner) === 'ended' && statusOf(loser) === 'silent' && report;
  });
  assert.deepEqual([verdict, seats], ['unconfirmed', undefined]);
  assert.match(lodged.message, new RegExp(`Seat ${loser.seat} went silent at tick \\d+, which a lost connection may`));
  assert.equal(lodged.players[winner.seat].latest.body.result, (await winner.ended).result);
  // How far the loser got depends on the machine. The Rust tests pin that in virtual time.
  for (const { agreed } of lodged.players) assert.equal(agreed?.body.tick ?? null, lodged.agreedTick);
  for (const path of [`replays/${upload.id}`, `matches/${id}`])
    assert.equal((await call(server, path)).lodged, undefined);

  await server.stop('SIGKILL');
  const restarted = await startServer(t, { dataDir: server.dataDir });
  const kept = (await call(restarted, `matches/${id}`)).lodged;
  assert.deepEqual([kept.message, kept.players[loser.seat]], [lodged.message, lodged.players[loser.seat]]);
}

test('endings', { concurrency: true, timeout: 180_000 }, async (t) => {
  const server = await startServer(t, { args: ['--log-level', 'debug'] });
  const added = await callAsOperator(server, 'games', { method: 'POST', body: readFileSync(bundleGame(t, SOURCE)) });
  assert.equal(added.module, 'script:tags@1', added.error);

  await Promise.all([
    t.test("an early ending that all seats sign gives way to the server's", (t) => allSeatsEndEarly(t, server)),
    t.test('an honest refereed match is played once on the server', (t) => honestSeats(t, server)),
    ...['refereed', 'hosted'].map((mode) =>
      t.test(`a ${mode} match that all leave has a result, and their signatures`, (t) =>
        allSeatsLeave(t, server, mode),
      ),
    ),
    t.test('a mesh report says what all had signed and who went silent, also after a crash', meshLoserGoesSilent),
  ]);
});
