// What goes wrong with secret matches, with the real SDK in Node and a real server.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from '../sdk/bundle.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { addGame } from '../support/games.mjs';
import { visit } from '../support/secret-match.mjs';
import { startServer } from '../support/server.mjs';
import { until, untilViews } from '../support/wait.mjs';

const SOURCE = 'tests/games/sources/bad-view.ts';
const { badView: game } = await importSource(SOURCE);

test('secret matches', async (t) => {
  const server = await startServer(t);
  addGame(server.dataDir, bundleGame(t, SOURCE));

  await t.test('`secret` in another mode is refused with the reason', async (t) => {
    for (const mode of ['mesh', 'refereed']) {
      const session = visit(t, server, mode, { game, rules: { mode, secret: true } });
      const { code, message } = await until('the refusal', () => session.error);
      assert.equal(code, 'bad-request');
      assert.match(message, /secret needs the mode hosted: .*every browser runs the game/);
    }
  });

  await t.test('a view that throws or is too large ends that match alone', async (t) => {
    const tables = ['throw', 'grow', 'sound'].map((code) => [0, 1].map(() => visit(t, server, code, { game })));
    await untilViews(tables.flat());
    const watcher = visit(t, server, 'throw', { game, watch: true });
    await untilViews([watcher]);
    assert.throws(() => watcher.match.act('bye'), { code: 'bad-request' });
    const [throwing, growing, sound] = tables;

    void throwing[0].match.act('throw');
    void growing[0].match.act('grow');
    for (const { match } of [...throwing, ...growing, watcher]) {
      const { outcome, result } = await match.ended;
      assert.deepEqual([outcome, result], ['closed', null]);
    }
    await until(
      'the causes in the log',
      () => /queen of spades/.test(server.output()) && /65538/.test(server.output()),
    );

    await sound[0].match.act('bye');
    for (const { match } of sound)
      assert.deepEqual([(await match.ended).result, (await match.report()).verdict], ['over', 'verified']);
    for (const { match } of [throwing[0], growing[0]]) assert.notEqual((await match.report()).verdict, 'verified');
  });
});
