// The standings on the card after a match, for results that bots cannot be made to reach.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from '../sdk/bundle.mjs';

// The demo's build fills it in.
globalThis.ARENA_MODULE = '';
const { summaryOfMatch, summaryOfResult } = await importSource('web-demo/src/room/summary.ts');

test('the winner leads the table, although a player who left has more points', () => {
  const result = JSON.stringify({ scores: [9, 1, 0, 2], winners: [3] });
  const players = [
    { name: 'Ada', key: 'a', hasLeft: true },
    { name: 'Bo', key: 'b', hasLeft: false },
    null,
    { name: 'Cy', key: 'c', hasLeft: false },
  ];
  const room = { key: { publicKey: 'c' }, state: { players: [] } };
  const match = { seat: 3, players, presence: () => ['left', 'present', 'empty', 'present'] };

  const [atTheEnd, afterReload] = [
    summaryOfMatch(room, { match, ending: { result } }),
    summaryOfResult(room, { result, players }),
  ];
  for (const { standings } of [atTheEnd, afterReload])
    assert.deepEqual(
      standings.map(({ name, score, hasLeft, isMine }) => [name, score, hasLeft, isMine]),
      [
        ['Cy', 2, false, true],
        ['Bo', 1, false, false],
        ['Ada', 9, true, false],
      ],
    );
});
