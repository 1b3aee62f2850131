// The SDK's replay reader: who sat where, and the limits of the format, at which it stops as the verifier does.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { COMINGS_AND_GOINGS, openSeatsLog, plainLog } from '../support/games.mjs';
import { bundle, dataUrl } from './bundle.mjs';

const sources = ['read-replay', 'replay-log', 'log-builder'].map(
  (name) => `export * from './sdk/src/verify/${name}.ts';`,
);
const { inputAt, LogBuilder, readReplay } = await import(dataUrl(bundle(sources.join(''))));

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

const openLog = (fields) => openSeatsLog({ module: 'script:any@1', ...COMINGS_AND_GOINGS, ...fields });
const readOpen = (fields) => readReplay(new Blob([openLog(fields)]));
const stays = ({ occupants }) => occupants.map(({ name, seat, joinedAt, leftAt }) => [name, seat, joinedAt, leftAt]);

test('format 2 gives who sat where and when, and a repeat stands for its seals', async () => {
  const log = await readOpen();
  assert.deepEqual(stays(log), [
    ['Ada', 0, 0, null],
    ['Bo', 1, 0, 111],
    ['Cy', 2, 101, null],
    ['Di', 1, 201, null],
  ]);
  assert.deepEqual([log.names, log.ticks, log.flaw], [['Ada', 'Di', 'Cy', ''], 300, null]);
  assert.deepEqual([log.occupants[2].user, log.occupants[2].metadata], ['user 4', '{"team":"<b>"}']);
  assert.deepEqual(
    [100, 110, 111, 300].map((tick) => inputAt(log, 1, tick)),
    ['01', 'missing', 'left', '04'],
  );
  assert.deepEqual([log.sealLines.length, ...[0, 1, 99, 100].map((index) => log.sealLines[index])], [300, 2, 3, 3, 5]);
});

test('a newcomer counts from the next seal, even a repeated one, and not at all without one', async () => {
  const [first, cy] = COMINGS_AND_GOINGS.lines;
  assert.deepEqual((await readOpen({ lines: [first, cy] })).names, ['Ada', 'Bo', '', '']);
  assert.deepEqual(stays(await readOpen({ lines: [first, cy, { repeat: { tick: 105 } }] }))[2], ['Cy', 2, 101, 101]);
});

test('an admission or a repeat that cannot be where it is ends the reading', async () => {
  const [first, cy] = COMINGS_AND_GOINGS.lines;
  const flood = Array.from({ length: 255 }, (_, index) => [cy, { inputs: first.inputs, through: 101 + index }]).flat();
  for (const [lines, flaw] of [
    [[first, { seat: 1, name: 'Eve' }], /^line 4: .* seat 1, which is taken$/],
    [[first, cy, cy], /^line 5: .* seat 2, which is taken$/],
    [[first, { seat: 4, name: 'Eve' }], /a seat that the match does not have$/],
    [[first, ...flood], /at most 256 players$/],
    [[{ repeat: { tick: 5 } }], /^line 2: it does not repeat a seal/],
    [[first, { repeat: { tick: 100 } }], /^line 4: it does not repeat a seal/],
    [[first, { repeat: { tick: 2_000_001 } }], /^line 4: it does not repeat a seal/],
  ])
    assert.match((await readOpen({ lines })).flaw, flaw);
  assert.match((await read('{"repeat":{"tick":5}}')).flaw, /^line 4: it is not a seal/);
});

test('a live log that is cut back is another, which goes on as if the rest had never been', async () => {
  const [header, ...lines] = openLog().trim().split('\n');
  const builder = new LogBuilder(header);
  const addFrom = (start) => lines.forEach((line, index) => index >= start && builder.add(line, index + 2));
  addFrom(0);
  const whole = builder.log;
  builder.cutBack(100);
  assert.deepEqual(builder.log, await readOpen({ lines: COMINGS_AND_GOINGS.lines.slice(0, 1) }));
  assert.deepEqual(whole, await readOpen());
  addFrom(2);
  assert.deepEqual(builder.log, whole);
});

test('an action counts in the next seal, goes when that is taken back, and ends the reading if it is none', async () => {
  const [first] = COMINGS_AND_GOINGS.lines;
  const action = (value, seat = 1) => ({ action: { seat, value } });
  const lines = [first, action('[1]'), action('"b"', 0), { repeat: { tick: 105 } }, action('3')];
  assert.deepEqual((await readOpen({ lines })).actions, [
    { tick: 101, seat: 1, value: '[1]' },
    { tick: 101, seat: 0, value: '"b"' },
  ]);

  const [header, ...rest] = openLog({ lines }).trim().split('\n');
  const builder = new LogBuilder(header);
  for (const line of rest) builder.add(line, 0);
  builder.cutBack(100);
  builder.add('{"repeat":{"tick":101}}', 0);
  assert.deepEqual(builder.log.actions, []);

  for (const bad of [action('{'), action(1), action('1', 4), action(JSON.stringify('é'.repeat(2048)))])
    assert.match((await readOpen({ lines: [first, bad] })).flaw, /^line 4: it is not an action/);
  assert.match((await readOpen({ lines: [first, ...Array(65).fill(action('1'))] })).flaw, /at most 64 actions$/);
});
