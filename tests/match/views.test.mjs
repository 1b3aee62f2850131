// `match.playerView` and a seat's own bodies, with the real SDK in Node.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Match } from 'tickseal/match';
import { importSource } from '../sdk/bundle.mjs';
import { callAsOperator } from '../support/api.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { startServer } from '../support/server.mjs';
import { endings, playInNode } from './node-player.mjs';

const SOURCE = 'tests/games/sources/high-number.ts';
const { highNumber: game } = await importSource(SOURCE);

/** The first view in which seat 0 has said something. */
const heardBy = (match) => new Promise((resolve) => match.on('playerView', (view) => view.said[0] && resolve(view)));

test('views', { concurrency: true, timeout: 180_000 }, async (t) => {
  const server = await startServer(t);
  await callAsOperator(server, 'games', { method: 'POST', body: readFileSync(bundleGame(t, SOURCE)) });

  const inMode = (mode) =>
    t.test(`in ${mode} each seat and a watcher have their own, and hear of each change`, async (t) => {
      const { rooms, matches } = await playInNode(t, [server, server], mode, 0, { game, command: () => [] });
      const watcher = await Match.watch(rooms[0], rooms[0].state.round, { game });
      t.after(() => Promise.allSettled([watcher.leave()]));
      const all = [...matches, watcher];
      const heard = Promise.all(all.map(heardBy));
      await matches[0].act('first');

      const views = await heard;
      for (const [index, match] of all.entries()) {
        assert.equal(match.playerView, views[index]);
        assert.deepEqual(views[index].said, ['first', null]);
        const shown = [0, 1].map((seat) => (seat === match.seat ? views[index].hand : 0));
        assert.deepEqual(
          match.view().map(({ value }) => value),
          shown,
        );
      }
      assert.equal(new Set(views.map(({ hand }) => hand)).size, 3);
      assert.equal(watcher.playerView.hand, null);

      void matches[1].act('second');
      assert.deepEqual(await endings(matches), ['closed, verified', 'closed, verified']);
      await watcher.ended;
      for (const match of all) assert.deepEqual(match.playerView.said, ['first', 'second']);
    });
  await Promise.all(['mesh', 'refereed', 'hosted'].map(inMode));
});
