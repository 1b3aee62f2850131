// The SDK's replay reader stops at the limits of the format, as the verifier does.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { plainLog } from '../support/games.mjs';
import { bundle, dataUrl } from './bundle.mjs';

const { readReplay } = await import(dataUrl(bundle("export { readReplay } from './sdk/src/verify/replay-log.ts'")));

/** Three lines. */
const LOG = plainLog({ module: '00'.repeat(32), ticks: 2 });

async function read(...parts) {
  const { ticks, flaw } = await readReplay(new Blob([LOG, ...parts]));
  return { ticks, flaw };
}

test('a file is read up to 256 MiB', async () => {
  const blankLine = new Blob([`${' '.repeat(65_535)}\n`]);
  const padding = new Blob(Array(4096).fill(blankLine));
  assert.deepEqual(await read(padding.slice(LOG.length)), { ticks: 2, flaw: null });
  assert.deepEqual(await read(padding.slice(LOG.length - 1)), {
    ticks: 2,
    flaw: 'line 4099: a replay has at most 256 MiB',
  });
});

test('a file is read up to four million lines', async () => {
  assert.deepEqual(await read('\n'.repeat(4_000_000 - 3)), { ticks: 2, flaw: null });
  assert.deepEqual(await read('\n'.repeat(4_000_000 - 2)), {
    ticks: 2,
    flaw: 'line 4000001: a replay has at most 4000000 lines',
  });
});
