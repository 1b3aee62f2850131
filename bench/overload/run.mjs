// One address against all others, at the default limits, on one core. Linux only, with two cores.
//
//   cargo build --release && node bench/overload/run.mjs [--seconds 90] [LOAD...]
//
// It fails if the others suffer. docs/performance.md has the method.

import assert from 'node:assert/strict';
import { execFileSync, fork, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { cpus, setPriority } from 'node:os';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import * as loads from './loads.mjs';

process.env.TEST_BINARY ??= 'target/release/tickseal';
const { callAsOperator, judged } = await import('../../tests/support/api.mjs');
const { SNAKES, plainLog, withPadding } = await import('../../tests/support/games.mjs');
const { metrics } = await import('../../tests/support/operator.mjs');
const { startServer, tickseal } = await import('../../tests/support/server.mjs');

const LIMITS = { roundTripMs: 50, databaseMs: 250, residentMb: 400, verdictRatio: 5, matchMbPerMinute: 0.05 };
/** All that one address may play in. */
const MATCHES = 25;
const SERVER_CORE = ['taskset', '--cpu-list', '0'];

const { values, positionals } = parseArgs({
  options: { seconds: { type: 'string', default: '90' } },
  allowPositionals: true,
});
const [names, seconds] = [positionals.length > 0 ? positionals : Object.keys(loads), Number(values.seconds)];
if (!(seconds > 0) || !names.every((name) => name in loads)) {
  console.error(`usage: run.mjs [--seconds N] [${Object.keys(loads).join(' ')}]`);
  process.exit(2);
}

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

const megabytes = (server, field) =>
  readFileSync(`/proc/${server.pid}/status`, 'utf8').match(new RegExp(`${field}:\\s+(\\d+)`))[1] * 1024e-6;

/** A signed replay of 3.6 MB. */
const replay = tickseal(['simulate', '--players', '4', '--ticks', '48000']).stdout;

/** The seconds from the start of another address's upload to its verdict. */
async function verdictTime(server) {
  async function ask(path, method, body) {
    const [response] = await once(
      request(`${server.url}/v1/${path}`, { method, localAddress: '127.0.0.3' }).end(body),
      'response',
    );
    if (response.statusCode !== 200)
      throw new Error(`another address got HTTP ${response.statusCode}: ${(await json(response)).error}`);
    return json(response);
  }
  const start = performance.now();
  let report = await ask('replays', 'POST', replay);
  while (report.verdict === 'pending') report = await sleep(100).then(() => ask(`replays/${report.id}`));
  if (report.verdict !== 'verified') throw new Error(`the verdict is ${report.verdict}`);
  const elapsed = (performance.now() - start) / 1000;
  await callAsOperator(server, `replays/${report.id}`, { method: 'DELETE' });
  return elapsed;
}

const medianVerdictTime = async (server) =>
  [await verdictTime(server), await verdictTime(server), await verdictTime(server)].sort((a, b) => a - b)[1];

/** Stores a module of 15 MB and a replay of 31 MB, and gives their names. */
async function storeLargeFiles(server) {
  const { module } = await callAsOperator(server, 'games?name=large', {
    method: 'POST',
    body: withPadding(SNAKES, randomBytes(15e6)),
  });
  const inputs = () => Array.from({ length: 16 }, () => randomBytes(32).toString('hex'));
  const { id } = await judged(server, plainLog({ module: '0'.repeat(64), ticks: 28_000, inputs }), callAsOperator);
  return { module, replay: id };
}

/** Runs a script of this folder, and waits until it is ready. `answer` gives its next message. */
async function startProcess(script, ...args) {
  const child = fork(
    new URL(script, import.meta.url),
    args.map((argument) => JSON.stringify(argument)),
  );
  scope.after(() => child.kill());
  const exited = once(child, 'exit');
  child.answer = () =>
    Promise.race([
      once(child, 'message').then(([message]) => message),
      exited.then(() => assert.fail(`${script} failed`)),
    ]);
  await child.answer();
  return child;
}

/** The MB by which a match grows in a minute. It takes a new server, whose heap has no room to spare. */
async function matchGrowth() {
  const server = await startServer(scope, { prefix: SERVER_CORE });
  const players = await startProcess('players.mjs', server, MATCHES);
  const before = await sleep(20_000).then(() => megabytes(server, 'RssAnon'));
  const after = await sleep(60_000).then(() => megabytes(server, 'RssAnon'));
  players.kill();
  await server.stop();
  return (after - before) / MATCHES;
}

async function measure() {
  execFileSync('taskset', ['--all-tasks', '--cpu-list', '--pid', '1', `${process.pid}`]);
  const growth = positionals.length === 0 ? await matchGrowth() : undefined;
  const server = await startServer(scope, { prefix: SERVER_CORE });
  const files = await storeLargeFiles(server);

  const idle = await medianVerdictTime(server);
  const busyLoop = spawn(SERVER_CORE[0], [...SERVER_CORE.slice(1), 'sh', '-c', 'while kill -0 $PPID; do :; done']);
  scope.after(() => busyLoop.kill());
  const busy = await medianVerdictTime(server);

  const players = await startProcess('players.mjs', server, MATCHES);
  const bystander = await startProcess('bystander.mjs', server);
  // All three share a core, and the bystander's times are to be the server's.
  setPriority(players.pid, 10);
  setPriority(15);

  const answers = new Map();
  const note = (answer) => answers.set(answer, (answers.get(answer) ?? 0) + 1);
  const run = {
    server,
    ...files,
    ...scope,
    note,
    isOver: false,
    ended: sleep(seconds * 1000).then(() => (run.isOver = true)),
  };
  const [loaded] = await Promise.all([
    sleep(seconds * 100).then(() => verdictTime(server)),
    ...names.map((name) => loads[name](run)),
  ]);
  bystander.send('stop');
  const roundTrips = await bystander.answer();
  const residentMb = megabytes(server, 'VmHWM');
  const matches = (await metrics(server)).tickseal_live_matches;
  return { growth, idle, busy, loaded, roundTrips, residentMb, matches, answers };
}

const { growth, idle, busy, loaded, roundTrips, residentMb, matches, answers } = await measure().finally(async () => {
  for (const cleanup of cleanups) await cleanup();
});

const failures = [];
console.log(`${seconds} s of ${names.join(', ')}, on ${cpus()[0].model}\n`);
row('The bystander', 'Count', 'Median ms', '99%', 'Worst');
for (const [name, times] of roundTrips) {
  const limit = name.includes('database') ? LIMITS.databaseMs : LIMITS.roundTripMs;
  times.sort((a, b) => a - b);
  row(name, times.length, ...[0.5, 0.99, 1].map((share) => times[Math.floor(share * (times.length - 1))].toFixed(1)));
  if (times.at(-1) >= limit) failures.push(`${name} took ${limit} ms or more.`);
}
console.log(
  `\nThe server's peak memory was ${residentMb.toFixed(0)} MB, and ${matches} of ${MATCHES} matches ran to the end.`,
);
if (growth !== undefined) console.log(`A match grew by ${growth.toFixed(3)} MB a minute.`);
console.log(
  `A verdict took ${idle.toFixed(1)} s when idle, ${busy.toFixed(1)} s beside the busy loop (${(busy / idle).toFixed(1)} times as long), and ${loaded.toFixed(1)} s under all loads.\n`,
);
for (const [answer, count] of [...answers].sort()) row(count, answer);

if (residentMb >= LIMITS.residentMb) failures.push(`The server took ${LIMITS.residentMb} MB or more.`);
if (busy / idle > LIMITS.verdictRatio)
  failures.push(`The busy loop slowed a verdict more than ${LIMITS.verdictRatio} times.`);
if (growth > LIMITS.matchMbPerMinute)
  failures.push(`A match grew by more than ${LIMITS.matchMbPerMinute} MB a minute.`);
if (matches !== MATCHES) failures.push('A match was lost.');
for (const failure of failures) console.error(`FAILED: ${failure}`);
process.exitCode = failures.length > 0 ? 1 : 0;
