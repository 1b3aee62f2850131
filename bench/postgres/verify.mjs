// Verifications a second on one, two and four nodes, beside `tickseal verify` on the same replay.
// It needs an idle machine, since verifiers run at a lower priority.
//
//   TEST_BINARY=target/release/tickseal node bench/postgres/verify.mjs

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startVerifier } from '../../tests/postgres/nodes.mjs';
import { judged } from '../../tests/support/api.mjs';
import { startPostgres } from '../../tests/support/postgres.mjs';
import { binary, startServer, tempDir, tickseal } from '../../tests/support/server.mjs';

/** The long one is a match as they are played. The short one shows what the queue itself costs. */
const LOADS = [
  { ticks: 3600, count: 120 },
  { ticks: 60, count: 1500 },
];

/** Of a process and of the children that it has reaped. */
function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return 10 * fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

const total = (pids) => pids.reduce((sum, pid) => sum + cpuMs(pid), 0);
const childrenOf = (pid) => execFileSync('ps', ['-o', 'pid=', '--ppid', `${pid}`], { encoding: 'utf8' }).match(/\d+/g);

function offline(file, count) {
  const [start, before] = [performance.now(), cpuMs(process.pid)];
  execFileSync('taskset', ['-c', '0', binary, 'verify', ...Array(count).fill(file)], { stdio: 'ignore' });
  return { perSecond: (1000 * count) / (performance.now() - start), nodeMs: (cpuMs(process.pid) - before) / count };
}

/** Each node has one core, and so one worker. With more nodes than cores, they share. */
async function queued(postgres, url, count, size) {
  const start = (_, index) => startVerifier(null, url, ['taskset', '-c', `${index % availableParallelism()}`]);
  const nodes = await Promise.all(Array.from({ length: size }, start));
  const usage = () => [total(nodes.map(({ pid }) => pid)), total([postgres.pid(), ...childrenOf(postgres.pid())])];
  const verdicts = () =>
    nodes.flatMap((node) =>
      [...node.output().matchAll(/^(\S+) +INFO replay \S+ is verified/gm)].map(([, time]) => Date.parse(time)),
    );
  const before = usage();
  postgres.sql("UPDATE replays SET report = NULL, verdict = 'pending'", url);
  const began = Date.now();
  while (verdicts().length < count) {
    assert.ok(Date.now() - began < 120_000, 'the nodes get no CPU: verifiers give way to all other work');
    await sleep(250);
  }
  const [nodeMs, postgresMs] = usage().map((used, index) => (used - before[index]) / count);
  await Promise.all(nodes.map((node) => node.stop()));
  assert.equal(verdicts().length, count);
  return { perSecond: (1000 * (count - 1)) / (Math.max(...verdicts()) - Math.min(...verdicts())), nodeMs, postgresMs };
}

const postgres = await startPostgres(null, { fsync: 'on' });
const rows = [];
for (const { ticks, count } of LOADS) {
  const [file, url] = [join(tempDir(), 'match.jsonl'), postgres.createDatabase()];
  assert.equal(tickseal(['simulate', '--ticks', `${ticks}`, '--out', file]).status, 0);
  const server = await startServer(null, { args: ['--database-url', url] });
  assert.equal((await judged(server, readFileSync(file))).verdict, 'verified');
  await server.stop();
  const copies = `generate_series(2, ${count}) AS n`;
  postgres.sql(
    `INSERT INTO replays (id, match_id, uploaded_at, size, report) SELECT n, n, n, size, report FROM replays, ${copies};
    INSERT INTO replay_logs SELECT n, log FROM replay_logs, ${copies}; ANALYZE`,
    url,
  );

  const peer = offline(file, count);
  const add = (what, { perSecond, nodeMs, postgresMs = 0 }) =>
    rows.push({
      ticks,
      what,
      'a second': +perSecond.toFixed(1),
      ratio: +(perSecond / peer.perSecond).toFixed(2),
      'tickseal ms': +nodeMs.toFixed(2),
      'PostgreSQL ms': +postgresMs.toFixed(2),
    });
  add('tickseal verify', peer);
  for (const size of [1, 2, 4]) add(`${size} node${size > 1 ? 's' : ''}`, await queued(postgres, url, count, size));
}
await postgres.stop();
console.log(`${availableParallelism()} cores, load average ${readFileSync('/proc/loadavg', 'utf8').split(' ')[0]}`);
console.table(rows);
