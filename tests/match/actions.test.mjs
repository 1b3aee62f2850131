// `match.act`, with the real SDK in Node.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Match } from 'tickseal/match';
import { importSource } from '../sdk/bundle.mjs';
import { callAsOperator } from '../support/api.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { startServer } from '../support/server.mjs';
import { loadReleasedSdk } from './first-release.mjs';
import { endings, playInNode } from './node-player.mjs';

const SOURCE = 'tests/games/sources/chat.ts';
const { chat } = await importSource(SOURCE);
const command = () => [];

test('actions', { concurrency: true, timeout: 180_000 }, async (t) => {
  const server = await startServer(t);
  await callAsOperator(server, 'games', { method: 'POST', body: readFileSync(bundleGame(t, SOURCE)) });

  const inMode = (mode) =>
    t.test(`in ${mode} each counts once and in order, through a reload, or is refused with a code`, async (t) => {
      const { rooms, matches } = await playInNode(t, [server, server], mode, 0, { game: chat, command });
      const [first, second] = matches;
      const cycle = {};
      cycle.next = cycle;
      const tooDeep = JSON.parse('['.repeat(65) + ']'.repeat(65));
      for (const value of [undefined, () => 1, 1n, cycle, tooDeep])
        await assert.rejects(first.act(value), { name: 'TicksealError', code: 'bad-action' });
      await assert.rejects(first.act('é'.repeat(2048)), { code: 'action-too-large' });
      const burst = Array.from({ length: 64 }, (_, index) => first.act(index));
      await assert.rejects(first.act(64), { code: 'too-many-actions' });
      const expected = (await Promise.all(burst)).map(({ tick }, value) => ({ seat: 0, tick, value }));

      const { tick } = await second.act({ said: 'before' });
      second.impair({ loss: 1 });
      const unsent = second.act('during');
      const reloaded = await Match.start(rooms[1], rooms[1].state.round, { game: chat, command });
      t.after(() => Promise.allSettled([reloaded.leave()]));
      await assert.rejects(unsent, { code: 'match-over' });
      const last = await reloaded.act('bye');

      assert.deepEqual(await endings([first, reloaded]), ['closed, verified', 'closed, verified']);
      const lines = (await first.ended).parsedResult;
      const during = { seat: 1, tick: lines.at(-2).tick, value: 'during' };
      const [before, bye] = [
        { seat: 1, tick, value: { said: 'before' } },
        { seat: 1, tick: last.tick, value: 'bye' },
      ];
      assert.deepEqual(lines, [...expected, before, during, bye]);
      // One that nobody awaits is no unhandled rejection.
      void first.act('late');
      await assert.rejects(first.act('later'), { code: 'match-over' });
    });

  const inFormat1 = t.test('`act` throws in a round with a page of the first release', async (t) => {
    const sdks = { 1: await loadReleasedSdk() };
    const { matches } = await playInNode(t, [server, server], 'refereed', 30, { game: chat, command, sdks });
    assert.throws(() => matches[0].act(1), { name: 'TicksealError', code: 'bad-request' });
  });
  await Promise.all([inFormat1, ...['mesh', 'refereed', 'hosted'].map(inMode)]);
});
