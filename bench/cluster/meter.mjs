// What a piece of work costs the nodes, Redis and PostgreSQL.

import { readFileSync, readdirSync } from 'node:fs';

const sum = (values) => values.reduce((a, b) => a + b, 0);

/** The time that a process's threads have run, in microseconds. */
export function cpuTime(pid) {
  const ofThread = (thread) =>
    Number(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8').split(' ')[0]) / 1000;
  return sum(readdirSync(`/proc/${pid}/task`).map((thread) => unlessEnded(() => ofThread(thread))));
}

function unlessEnded(read) {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes(error.code)) return 0;
    throw error;
  }
}

/** PostgreSQL has a process for each connection. */
function cpuOfChildren(pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g);
  return new Map(children.map((child) => [child, unlessEnded(() => cpuTime(child))]));
}

function counters({ redis, postgres }) {
  const [commits, wal] = postgres
    .sql(`SELECT pg_snapshot_xmax(pg_current_snapshot()), pg_current_wal_insert_lsn() - '0/0'`)
    .split('|')
    .map(Number);
  return { commands: Number(redis.command('info', 'stats').match(/total_commands_processed:(\d+)/)[1]), commits, wal };
}

/** Runs `work`, which says how many things it did, and gives the cost of each. */
export async function measure(cluster, work) {
  const { nodes, redis, postgres } = cluster;
  const cpu = () => ({ nodes: sum(nodes.map(({ pid }) => cpuTime(pid))), redis: cpuTime(redis.pid) });
  const [counted, backends, before] = [counters(cluster), cpuOfChildren(postgres.pid()), cpu()];
  const count = await work();
  const after = {
    ...cpu(),
    postgres: sum([...cpuOfChildren(postgres.pid())].map(([pid, time]) => time - (backends.get(pid) ?? 0))),
    ...counters(cluster),
  };
  const start = { ...before, postgres: 0, ...counted };
  return Object.fromEntries(Object.entries(after).map(([key, value]) => [key, (value - start[key]) / count]));
}
