// The card game across two nodes, with the real SDK in Node.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { cards, isTurnOf, moveFor, rulesWith, sitDown, SOURCE } from '../cards/bot.mjs';
import { startRecorder } from '../cards/recorder.mjs';
import { secretsOf } from '../cards/secrets.mjs';
import { call, callAsOperator } from '../support/api.mjs';
import { bundleGame } from '../support/bundles.mjs';
import { startCluster } from '../support/cluster.mjs';
import { until, untilViews } from '../support/wait.mjs';
import { untilReady } from './support.mjs';

test('a secret match with a player and a watcher on each of two nodes keeps its secrets', async (t) => {
  const { nodes } = await startCluster(t);
  await untilReady(nodes);
  await callAsOperator(nodes[0], 'games', { method: 'POST', body: readFileSync(bundleGame(t, SOURCE)) });
  const rules = rulesWith({ turnSeconds: 600 });
  const visitors = [];
  for (const seat of [0, 1, null, null]) {
    const recorder = await startRecorder(t, nodes[visitors.length % 2]);
    const session = sitDown(recorder.url, 'table', { rules, ...(seat === null ? { watch: true } : { seat }) });
    t.after(() => session.leave());
    await until('the room', () => session.room ?? session.error);
    visitors.push({ seat, recorder, session });
  }
  const sessions = visitors.map(({ session }) => session);
  await untilViews(sessions);

  const moves = [];
  for (let turn = 1; turn <= 6; turn++) {
    const { match } = sessions.find(({ match }) => isTurnOf(match.seat, match.playerView));
    const move = moveFor(match.playerView);
    moves.push({ ...(await match.act(move)), seat: match.seat, value: JSON.stringify(move) });
    await until('all to see the move', () => sessions.every(({ match }) => match.playerView.turn > turn));
  }
  const id = sessions[0].match.header.body.match;
  for (const { recorder } of visitors) assert.deepEqual((await call(recorder, `matches/${id}`)).replays, []);
  await sessions[1].leave();

  const { id: replayId, verdict } = await until('the verdict', () => sessions[0].upload);
  const secrets = await secretsOf(await (await fetch(`${nodes[1].url}/v1/replays/${replayId}/log`)).text(), cards);
  assert.deepEqual([verdict, secrets.actions], ['verified', moves]);
  for (const { match } of sessions.slice(2)) assert.deepEqual((await match.ended).parsedResult.winners, [0]);
  for (const { seat, recorder } of visitors) assert.deepEqual(secrets.leaks(recorder, seat), []);
});
