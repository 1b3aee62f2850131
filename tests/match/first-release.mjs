// What the first release, commit 744e6d6, gave to games. They ship their own copy of it.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { root } from '../support/server.mjs';

/** The files of its `web-demo/dist` that the arena and the SDK's rooms, mesh and match load. */
export const RELEASED_PAGES = join(root, 'tests/fixtures/744e6d6/dist');
export const RELEASED_ARENA = '8eeeb200127c8bde688354a56b95c1567c84e996c4386ba723a0c6bf5c69ea04';

/** `inputs` are each tick's. */
export function assertBothMoved(inputs) {
  for (const seat of [0, 1])
    assert.ok(
      inputs.some((row) => /^[0-9a-f]{2}$/.test(row[seat])),
      `seat ${seat} never moved`,
    );
}
