// One address against all others, at the default limits, on one core. Linux only, with two cores.
//
//   cargo build --release && node bench/overload/run.mjs [--seconds 90] [LOAD...]
//
// It fails if the others suffer. docs/capacity.md has the method.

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
const { openRoom, takeSeat } = await import('../../tests/support/seats.mjs');
const { startServer, tickseal } = await import('../../tests/support/server.mjs');

const LIMITS = { roundTripMs: 50, residentMb: 400, verdictRatio: 5, matchMbPerMinute: 0.05 };
/** All that one address may play in. */
const MATCHES = 25;
const SERVER_CORE = ['taskset', '--cpu-list', '0'];

const { values, positionals } = parseArgs({ options: { seconds: { type: 'string', default: '90' } }, allowPositionals: true });
const [names, seconds] = [positionals.length > 0 ? positionals : Object.keys(loads), Number(values.seconds)];
if (!(seconds > 0) || !names.every((name) => name in loads)) {
  console.error(`usage: run.mjs [--seconds N] [${Object.keys(loads).join(' ')}]`);
  process.exit(2);
}

const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

const megabytes = (server, field) => readFileSync(`/proc/${server.pid}/status`, 'utf8').match(new RegExp(`${field}:\\s+(\\d+)`))[1] * 1024e-6;

/** A signed replay of 3.6 MB. */
const longReplay = (seed) => tickseal(['simulate', '--players', '4', '--ticks', '48000', '--seed', `${seed}`]).stdout;

/** The seconds from the start of another address's upload to its verdict. */
async function verdictTime(server, replay) {
  async function ask(path, method, body) {
    const [response] = await once(request(`${server.url}/v1/${path}`, { method, localAddress: '127.0.0.3' }).end(body), 'response');
    if (response.statusCode !== 200) throw new Error(`another address got HTTP ${response.statusCode}: ${(await json(response)).error}`);
    return json(response);
  }
  const start = performance.now();
  let report = await ask('replays', 'POST', replay);
  while (report.verdict === 'pending') report = await sleep(100).then(() => ask(`replays/${report.id}`));
  if (report.verdict !== 'verified') throw new Error(`the verdict is ${report.verdict}`);
  return (performance.now() - start) / 1000;
}

/** Stores a module of 15 MB and a replay of 31 MB, and gives their names. */
async function storeLargeFiles(server) {
  const { module } = await callAsOperator(server, 'games?name=large', { method: 'POST', body: withPadding(SNAKES, randomBytes(15e6)) });
  const inputs = () => Array.from({ length: 16 }, () => randomBytes(32).toString('hex'));
  const { id } = await judged(server, plainLog({ module: '0'.repeat(64), ticks: 28_000, inputs }), callAsOperator);
  return { module, replay: id };
}

/** Their players stay seated, and leave the hub's connections to the other loads. */
async function startMatches(server) {
  for (let count = 0; count < MATCHES; count++) {
    const hubClients = [];
    const room = await (await openRoom({ after: (close) => hubClients.push(close) }, server, 'refereed')).start();
    for (const seat of [0, 1]) (await takeSeat(scope, server, room, seat)).socket.removeAllListeners('message');
    for (const close of hubClients) close();
  }
}

/** The MB by which a match grows in a minute. It takes a new server, whose heap has no room to spare. */
async function matchGrowth() {
  const server = await startServer(scope, { prefix: SERVER_CORE });
  await startMatches(server);
  const before = await sleep(20_000).then(() => megabytes(server, 'VmRSS'));
  const after = await sleep(60_000).then(() => megabytes(server, 'VmRSS'));
  await server.stop();
  return (after - before) / MATCHES;
}

async function measure() {
  const replays = [1, 2, 3].map(longReplay);
  execFileSync('taskset', ['--all-tasks', '--cpu-list', '--pid', '1', `${process.pid}`]);
  const growth = positionals.length === 0 ? await matchGrowth() : undefined;
  const server = await startServer(scope, { prefix: SERVER_CORE });
  const files = await storeLargeFiles(server);

  const idle = await verdictTime(server, replays[0]);
  const busyLoop = spawn(SERVER_CORE[0], [...SERVER_CORE.slice(1), 'sh', '-c', 'while kill -0 $PPID; do :; done']);
  scope.after(() => busyLoop.kill());
  const busy = await verdictTime(server, replays[1]);

  await startMatches(server);
  const bystander = fork(new URL('bystander.mjs', import.meta.url), [JSON.stringify(server)]);
  scope.after(() => bystander.kill());
  const hasFailed = once(bystander, 'exit').then(() => Promise.reject(new Error('the bystander failed')));
  const fromBystander = async () => (await Promise.race([once(bystander, 'message'), hasFailed]))[0];
  await fromBystander();
  // The two share a core, and the bystander's times are to be the server's.
  setPriority(19);

  const answers = new Map();
  const note = (answer) => answers.set(answer, (answers.get(answer) ?? 0) + 1);
  const run = { server, ...files, ...scope, note, isOver: false, ended: sleep(seconds * 1000).then(() => (run.isOver = true)) };
  const [loaded] = await Promise.all([sleep(seconds * 100).then(() => verdictTime(server, replays[2])), ...names.map((name) => loads[name](run))]);
  bystander.send('stop');
  const roundTrips = await fromBystander();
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
  times.sort((a, b) => a - b);
  row(name, times.length, ...[0.5, 0.99, 1].map((share) => times[Math.floor(share * (times.length - 1))].toFixed(1)));
  if (times.at(-1) >= LIMITS.roundTripMs) failures.push(`${name} took ${LIMITS.roundTripMs} ms or more.`);
}
console.log(`\nThe server's peak memory was ${residentMb.toFixed(0)} MB, and ${matches} of ${MATCHES} matches ran to the end.`);
if (growth !== undefined) console.log(`A match grew by ${growth.toFixed(3)} MB a minute.`);
console.log(`A verdict took ${idle.toFixed(1)} s when idle, ${busy.toFixed(1)} s beside the busy loop (${(busy / idle).toFixed(1)} times as long), and ${loaded.toFixed(1)} s under all loads.\n`);
for (const [answer, count] of [...answers].sort()) row(count, answer);

if (residentMb >= LIMITS.residentMb) failures.push(`The server took ${LIMITS.residentMb} MB or more.`);
if (busy / idle > LIMITS.verdictRatio) failures.push(`The busy loop slowed a verdict more than ${LIMITS.verdictRatio} times.`);
if (growth > LIMITS.matchMbPerMinute) failures.push(`A match grew by more than ${LIMITS.matchMbPerMinute} MB a minute.`);
if (matches !== MATCHES) failures.push('A match was lost.');
for (const failure of failures) console.error(`FAILED: ${failure}`);
process.exitCode = failures.length > 0 ? 1 : 0;
