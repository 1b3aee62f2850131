// `tickseal simulate` and `tickseal verify`.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { codeBlock } from '../docs/page.mjs';
import { checkByHand, dropInByHand, plainLog, toLines } from '../support/by-hand.mjs';
import { binary, root, tempDir, tickseal } from '../support/server.mjs';

const simulate = (...args) => tickseal(['simulate', ...args]).stdout;
const sound = simulate('--players', '3', '--ticks', '200', '--seed', '7');
const tampered = sound.replace(/(?<="inputs":\[")\w*(?=",[^\n]*"tick":100\})/, '1f');
const malformed = sound.replace('"tick":3}', '"tick":"3"}');

function fileWith(content) {
  const path = join(tempDir(), 'replay.jsonl');
  writeFileSync(path, content);
  return path;
}

/** The report on what comes through standard input, with the exit `status`. */
function audit(input, ...args) {
  const { status, stdout } = tickseal(['verify', '--json', '-', ...args], { input });
  return { status, ...JSON.parse(stdout) };
}

test('simulate plays exactly so many ticks, and the seed decides the match', () => {
  const out = join(tempDir(), 'out.jsonl');
  const { status, stderr } = tickseal(['simulate', '--players', '3', '--ticks', '200', '--seed', '7', '--out', out]);
  assert.equal(status, 0);
  assert.match(stderr, /3 bots played 200 ticks with [1-9]\d* rollbacks/);
  assert.equal(readFileSync(out, 'utf8'), sound);
  assert.equal(sound.match(/^\{"seal"/gm).length, 200);
  assert.notEqual(simulate('--players', '3', '--ticks', '200', '--seed', '8'), sound);
  assert.match(tickseal(['simulate', '--players', '9']).stderr, /^tickseal: .*9 is not in 2\.\.=8.*\n$/);
});

test('verify exits 0 for a sound replay, 1 for one changed command and 2 for a malformed line', () => {
  assert.notEqual(tampered, sound);
  const files = [sound, tampered, malformed].map(fileWith);
  const [good, bad, unreadable] = files.map((file) => tickseal(['verify', file]));
  assert.deepEqual([good.status, bad.status, unreadable.status], [0, 1, 2]);
  assert.match(good.stdout, /: verified \(self-signed\), 200 ticks/);
  assert.match(bad.stdout, /: tampered .*\n +Lines 65 to 125/);
  assert.match(unreadable.stderr, /^tickseal: \S+: line 4: invalid type.*\n$/);

  const all = tickseal(['verify', '--json', 'absent.jsonl', ...files]);
  const reports = all.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    reports.map(({ verdict }) => verdict),
    [undefined, 'verified', 'tampered', undefined],
  );
  assert.match(reports[0].error, /No such file/);
  assert.equal(all.status, 2);
});

test('verify takes trusted keys and game modules', () => {
  const file = fileWith(sound);
  const { issuer, rules } = JSON.parse(sound.split('\n')[0]).header.body;
  const module = join(root, `crates/arena/modules/${rules.module}.wasm`);
  assert.match(tickseal(['verify', file, '--trust', issuer, '--game', module]).stdout, /verified \(countersigned\)/);
  const stranger = tickseal(['verify', file, '--trust', '1'.repeat(64)]);
  assert.deepEqual([stranger.status, /: untrusted/.test(stranger.stdout)], [1, true]);
  assert.match(tickseal(['verify', file, '--game', file]).stderr, /this is no game module/);
});

test('a second verifier, written from the docs, agrees in every mode', () => {
  for (const mode of ['mesh', 'refereed', 'hosted']) {
    const replay = simulate('--mode', mode, '--ticks', '130');
    const { id, result } = audit(replay);
    assert.deepEqual(checkByHand(replay), { id, result });
  }
  assert.throws(() => checkByHand(tampered));
});

test('with --open-seats bots drop in and a seat is retaken, and the second verifier agrees in every mode', () => {
  for (const mode of ['mesh', 'refereed', 'hosted']) {
    const run = tickseal(['simulate', '--open-seats', '--players', '3', '--mode', mode, '--ticks', '400']);
    assert.equal(run.status, 0, run.stderr);
    const { status, id, result, participation } = audit(run.stdout);
    assert.deepEqual({ status, ...checkByHand(run.stdout) }, { status: 0, id, result });
    assert.match(run.stdout, /^\{"repeat"/m);
    assert.deepEqual(
      participation.map(({ seat, joinedAt, leftAt, commands }) => [seat, joinedAt > 0, leftAt !== null, commands > 50]),
      [
        [0, false, true, true],
        [1, false, false, true],
        [2, true, false, true],
        [0, true, false, true],
      ],
    );
  }
});

test('verify says who had which seat, and names a liar and not the next in its seat', () => {
  const attest = (body) => (body.seat === 0 && body.tick === 30 ? { ...body, state: '0'.repeat(16) } : body);
  const { status, stdout } = tickseal(['verify', '-'], { input: dropInByHand({ attest }) });
  assert.equal(status, 1);
  assert.match(stdout, /diverged[^]*At tick 30, seat 0 \(occupant 0\) signed/);
  assert.deepEqual(stdout.match(/(Seat|Played:) .*/g), [
    'Seat 0 (occupant 0) is "Ada", not logged in, called "ada".',
    'Played: "Ada" had seat 0 from the start, and left at tick 35.',
    'Played: "Bo" had seat 2 from the start.',
    'Played: "Cy" had seat 1 from tick 10.',
    'Played: "Di" had seat 0 from tick 45.',
  ]);
});

test('the guide’s backend pays no winner who left, or who hardly played', () => {
  const earned = new Function('payload', `${codeBlock('docs/guides/results.md', 'const earned')}; return earned;`);
  const input = (seat, tick) => (seat === 0 && tick === 40 ? 'left' : '');
  const payload = { ...audit(dropInByHand({ input })), result: '{"winners":[0,1]}' };
  assert.deepEqual(
    earned(payload).map(({ player }) => player.name),
    ['Cy'],
  );
});

test('verify searches folders, keeps their order, and sums up', () => {
  const folder = tempDir();
  mkdirSync(join(folder, 'b'));
  const files = {
    'a.jsonl': sound,
    'b/1.JSONL.gz': gzipSync(tampered),
    'c.jsonl': sound.slice(0, 5000),
    'notes.txt': 'hello',
    '._a.jsonl': '\0',
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const { status, stdout, stderr } = tickseal(['verify', '.'], { cwd: folder });
  assert.deepEqual([status, stderr], [1, '']);
  assert.deepEqual(stdout.match(/^\S.*?: \w+/gm), [
    './a.jsonl: verified',
    './b/1.JSONL.gz: tampered',
    './c.jsonl: incomplete',
    '3 files: 1',
  ]);
  assert.match(stdout, /Checked: The game was played again up to tick 200\. Checkpoints that it confirms: 12 of 12\./);

  const empty = tickseal(['verify', tempDir()]);
  assert.deepEqual([empty.status, /no file in this folder ends in/.test(empty.stderr)], [2, true]);
});

test('verify shows progress on a terminal', () => {
  const file = fileWith(sound);
  const { stdout } = spawnSync('script', ['-qec', `stty cols 80; ${binary} verify ${file} ${file}`, '/dev/null'], {
    encoding: 'utf8',
    env: { TERM: 'xterm' },
  });
  assert.match(stdout, /\d+% +1 of 2 files/);
});

test('gzip changes nothing, and a file that is cut off anywhere is incomplete', () => {
  const packed = gzipSync(sound);
  assert.deepEqual(audit(packed), audit(sound));
  assert.deepEqual(audit(Buffer.concat([gzipSync(sound.slice(0, 999)), gzipSync(sound.slice(999))])), audit(sound));
  for (const cut of [
    sound.slice(0, 3),
    sound.slice(0, 300),
    sound.slice(0, -9),
    packed.subarray(0, 5),
    packed.subarray(0, 200),
    packed.subarray(0, -40),
  ]) {
    const { status, verdict } = audit(cut);
    assert.deepEqual([status, verdict], [1, 'incomplete']);
  }
});

test('what unpacks without end, and what is no replay, is refused with the cause', () => {
  const header = gzipSync(sound.slice(0, sound.indexOf('\n') + 1));
  const flood = (text) => Buffer.concat([header, ...Array(100).fill(gzipSync(text.repeat(1 << 16)))]);
  const damaged = gzipSync(sound).fill(0xff, 400, 420);
  const cases = [
    [flood('\n'), /at most 256 MiB and 4000000 lines/],
    [flood(' '), /at most 131072 bytes/],
    [damaged, /corrupt|line \d+/],
    [gzipSync('{"name":"a package"}\n'), /not the header/],
    [readFileSync(join(root, 'docs/images/arena.png')), /not UTF-8/],
  ];
  for (const [input, cause] of cases) {
    const { status, error } = audit(input);
    assert.equal(status, 2);
    assert.match(error, cause);
  }
});

test('a plain log is played again, and passes only where that is allowed', () => {
  const log = plainLog(sound);
  const { status, verdict, attestation, rankable, result } = audit(log);
  assert.deepEqual(
    [status, verdict, attestation, rankable, result],
    [1, 'verified', 'unsigned', false, audit(sound).result],
  );
  assert.equal(audit(log, '--allow-unsigned').status, 0);
  assert.equal(audit(log, '--allow-unsigned', '--trust', toLines(sound)[0].header.body.issuer).verdict, 'untrusted');

  // A plain first line before a signed log does not get its signatures skipped.
  const disguised = log.slice(0, log.indexOf('\n')) + sound.slice(sound.indexOf('\n'));
  const flawed = [plainLog(tampered), log.slice(0, 3000), log.replace('"tick":9}', '"tick":8}'), disguised].map(
    fileWith,
  );
  const all = tickseal(['verify', '--json', '--allow-unsigned', ...flawed]);
  assert.deepEqual(
    [all.status, ...toLines(all.stdout).map(({ verdict }) => verdict)],
    [1, 'diverged', 'incomplete', 'tampered', 'tampered'],
  );
});
