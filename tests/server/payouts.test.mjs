// What `tickseal verify` tells a backend beyond the verdict: who played, what failed, and what conflicts.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { toLines } from '../support/by-hand.mjs';
import { codeBlock } from '../docs/page.mjs';
import { SERVER, Scribe, occupant } from '../support/scribe.mjs';
import { root, tempDir, tickseal } from '../support/server.mjs';

const GAME = join(root, 'tests/fixtures/conformance/game.wasm');

/** Verifies the replays as the files `0`, `1` and so on. */
function verify(scribes, ...args) {
  const cwd = tempDir();
  for (const [index, { text }] of scribes.entries()) writeFileSync(join(cwd, `${index}`), text);
  return tickseal(['verify', '--game', GAME, '--trust', SERVER.key, ...args, ...Object.keys(scribes)], { cwd });
}

const reportsOn = (...scribes) => toLines(verify(scribes, '--json').stdout);
const refereed = (options) => new Scribe({ format: 2, mode: 'refereed', size: 2, ...options });
const witnessed = (inputs, options) => refereed(options).seal(inputs, 4).sign([null]).close();
const mesh = (inputs, options) => new Scribe(options).seal(inputs, 4).sign([0, 1]).close();

test("the guide's sample tells a win from a walkover, and from a match that nobody played", () => {
  const outcomeOf = new Function(`${codeBlock('docs/guides/results.md', 'outcomeOf')}; return outcomeOf;`)();
  const reports = reportsOn(
    ...['01 02', 'missing 02', 'left 02', 'missing away'].map((inputs) => witnessed(inputs)),
    refereed().seal('01 02', 3).seal('left 02').sign([null]).close(),
  );
  assert.deepEqual(reports.map(outcomeOf), [
    { kind: 'win', winners: ['user-1'] },
    { kind: 'walkover', winners: ['user-1'] },
    { kind: 'walkover', winners: ['user-1'] },
    { kind: 'void', winners: [] },
    { kind: 'win', winners: ['user-1'] },
  ]);
  assert.deepEqual([reports[3].verdict, reports[3].unrankable], ['verified', ['nobody-played']]);
});

test('one user in both seats is not rankable', () => {
  const seats = [0, 1].map((seat) => ({ ...occupant(seat, seat), user: 'ada' }));
  assert.match(verify([witnessed('01 02', { seats })]).stdout, /verified[^]*not rankable: one user had two seats\./);
});

test('a device is marked in format 2, and is not logged in', () => {
  const seats = [{ ...occupant(0, 0), authenticated: false, user: `device:${'07'.repeat(32)}` }, occupant(1, 1)];
  const [{ participation, unrankable }] = reportsOn(witnessed('01 02', { seats }));
  assert.deepEqual([participation.map(({ device }) => device), unrankable], [[true, undefined], ['not-logged-in']]);

  const counts = new Function(`${codeBlock('docs/guides/device-logins.md', 'const counts')}; return counts;`)();
  const impostor = [{ ...seats[0], user: 'device:kiosk' }, seats[1]];
  const reports = reportsOn(witnessed('01 02', { seats: impostor }), witnessed('missing away', { seats }));
  const settled = [{ participation, unrankable }, ...reports].map((report) => ({ ...report, settles: true }));
  assert.deepEqual([...settled, { verdict: 'no-show', settles: false }].map(counts), [true, false, false, false]);
});

for (const [failure, command, cause] of [
  ['a trap', 'ff', /unreachable/],
  ['a step that never ends', 'fd', /one call took over/],
]) {
  test(`${failure} gives the commands and actions of its tick, and names nobody`, () => {
    const scribe = refereed().seal('01 02', 2).act(1, 1, '"boom"');
    // The scribe counts no fuel, so it must not play that tick.
    scribe.step = () => scribe.seen;
    const [report] = reportsOn(scribe.seal(`${command} missing`).close());
    assert.deepEqual(
      [report.verdict, report.tick, report.commands, report.actions, report.seats],
      ['inconclusive', 3, [command, 'missing'], [{ number: 1, occupant: 1, seat: 1, value: '"boom"' }], undefined],
    );
    assert.match(report.message, cause);
    assert.match(report.message, /A command may have caused it/);
    assert.ok(verify([scribe]).stdout.includes(`That tick's commands: ["${command}","missing"]`));
  });
}

test('two replays of one match with different results are a conflict, and fail', () => {
  const [first, same, opposite] = [mesh('01 02'), mesh('01 04'), mesh('02 01')];
  assert.equal(verify([first, same, mesh('02 01', { match: '09'.repeat(16) })]).status, 0);
  assert.deepEqual(
    reportsOn(first, same, opposite, first).map(({ verdict, conflictsWith }) => `${verdict} ${conflictsWith}`),
    ['verified undefined', 'verified undefined', 'verified 0', 'verified 2'],
  );
  const { status, stdout } = verify([first, opposite]);
  assert.equal(status, 1);
  assert.match(stdout, /^1: verified.*\n {2}Conflict: 0 is a replay of the same match/m);
  assert.match(stdout, /^2 files: 2 verified; 1 in conflict with an earlier file$/m);
});
