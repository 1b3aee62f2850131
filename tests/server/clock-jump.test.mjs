// What a wrong system clock does to the retention of replays and records, and to verdicts.

import assert from 'node:assert/strict';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { call, judged } from '../support/api.mjs';
import { playByHand } from '../support/by-hand.mjs';
import { skewed } from '../support/clock.mjs';
import { startMatch } from '../support/seats.mjs';
import { sqlite, startServer, tempDir, tickseal } from '../support/server.mjs';
import { until } from '../support/wait.mjs';

const DAY = 86_400;
const replay = (seed) => tickseal(['simulate', '--players', '2', '--ticks', '20', '--seed', `${seed}`]).stdout;
const isKept = async (server, id) => (await call(server, `replays/${id}`)).status === 200;
const age = (server, id, days) =>
  sqlite(server.dataDir, `UPDATE replays SET uploaded_at = uploaded_at - ${days * DAY * 1000} WHERE id = '${id}'`);

/** The environment for a server whose clock is `days` ahead, until `setClock` changes that. */
function settableClock(days) {
  // libfaketime reads this file at every call.
  const file = join(tempDir(), 'offset');
  const setClock = (days) => {
    writeFileSync(`${file}.new`, `+${days * DAY}`);
    renameSync(`${file}.new`, file);
  };
  setClock(days);
  const env = { ...skewed(0), FAKETIME: undefined, FAKETIME_TIMESTAMP_FILE: file, FAKETIME_NO_CACHE: '1' };
  return { env, setClock };
}

test('a clock that is set back does not hold up the verdict on a mesh match', async (t) => {
  const { env, setClock } = settableClock(1);
  const server = await startServer(t, { env });
  setClock(0);
  const { header, players } = await startMatch(t, server, 'mesh', 10);
  assert.equal((await judged(server, playByHand(header, players))).settles, true);
});

test('a clock that jumps a year ahead, between runs or in one, deletes only the replays that were due', async (t) => {
  const first = await startServer(t);
  const ids = [];
  for (const seed of [1, 2, 3]) ids.push((await judged(first, replay(seed))).id);
  const [young, old, older] = ids;
  await first.stop();
  age(first, older, 31);

  const { env, setClock } = settableClock(365);
  const start = () => startServer(t, { dataDir: first.dataDir, args: ['--replay-retention', '30d'], env });
  const server = await start();
  await until('the older replay to go', async () => !(await isKept(server, older)));
  assert.deepEqual([await isKept(server, young), await isKept(server, old)], [true, true]);

  setClock(730);
  await until(
    'the second jump to be noticed',
    () => server.output().match(/the clock has jumped ahead by 87\d\d hours/g).length === 2,
  );
  // Neither a new replay nor a restart makes the wrong time count.
  await judged(server, replay(4));
  await server.stop();
  age(server, old, 31);
  const again = await start();
  await until('the old replay to go', async () => !(await isKept(again, old)));
  assert.ok(await isKept(again, young));
});
