// The hub on one, two and four nodes, with Redis and PostgreSQL, all on loopback. Linux only.
//
//   cargo build --release && node bench/cluster/run.mjs [--runs 3] [1 2 4]
//
// docs/performance.md has the method.

import { cpus } from 'node:os';
import { parseArgs } from 'node:util';

process.env.TEST_BINARY ??= 'target/release/tickseal';
const { startCluster } = await import('../../tests/support/cluster.mjs');
const { bystander, joins, messages } = await import('./loads.mjs');

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '3' } },
  allowPositionals: true,
});
const [sizes, runs] = [positionals.length > 0 ? positionals.map(Number) : [1, 2, 4], Number(values.runs)];
if (![runs, ...sizes].every((count) => count >= 1)) {
  console.error('usage: run.mjs [--runs N] [NODES...]');
  process.exit(2);
}

const SHAPES = [
  { kind: 'event', rooms: 50, subscribers: 8, messages: 5000 },
  { kind: 'event', rooms: 50, subscribers: 1, messages: 10_000 },
  { kind: 'event', rooms: 1, subscribers: 1, messages: 500 },
  { kind: 'patch', rooms: 50, subscribers: 8, messages: 3000 },
  { kind: 'patch', rooms: 1, subscribers: 1, messages: 150 },
];

const sorted = (values) => values.toSorted((a, b) => a - b);
const median = (values) => (sorted(values)[(values.length - 1) >> 1] + sorted(values)[values.length >> 1]) / 2;
const figure = (samples, key, digits = 1, per = 1) =>
  (median(samples.map((sample) => sample[key])) / per).toFixed(digits);
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const services = (samples) => [
  figure(samples, 'commands', 2),
  figure(samples, 'redis'),
  figure(samples, 'commits', 2),
  figure(samples, 'wal', 0),
  figure(samples, 'postgres'),
];

async function repeat(...loads) {
  const samples = loads.map(() => []);
  for (let run = 0; run < runs; run++) for (const [n, load] of loads.entries()) samples[n].push(await load());
  return samples;
}

console.log(
  `Medians of ${runs} runs, on ${cpus().length} × ${cpus()[0].model} with Node ${process.version}. Times are µs of CPU.`,
);
for (const nodes of sizes) {
  const cleanups = [];
  // All clients share one address, so its limit has to go.
  const cluster = await startCluster(
    { after: (cleanup) => cleanups.unshift(cleanup) },
    { nodes, args: ['--no-rate-limits'], postgres: { fsync: 'on' } },
  );
  try {
    console.log(
      `\n${nodes} nodes. The columns from Redis on are for one message, across nodes if there are several.\n`,
    );
    row(
      'Load',
      'A delivery within a node',
      'Across nodes',
      'Ratio',
      'Redis commands',
      'Redis',
      'Commits',
      'WAL bytes',
      'PostgreSQL',
    );
    for (const shape of SHAPES) {
      const ways = nodes > 1 ? [false, true] : [false];
      const [within, across] = await repeat(...ways.map((across) => () => messages(cluster, { ...shape, across })));
      const delivery = (samples) => figure(samples, 'nodes', 1, shape.subscribers);
      const ratios = across?.map((sample, run) => sample.nodes / within[run].nodes);
      const compared = across
        ? [
            delivery(across),
            `${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)})`,
          ]
        : ['', ''];
      row(
        `${shape.kind}, ${shape.rooms} × ${shape.subscribers}`,
        delivery(within),
        ...compared,
        ...services(across ?? within),
      );
    }
    const [joined] = await repeat(() => joins(cluster));
    row('join', figure(joined, 'nodes'), '', '', ...services(joined));
    if (nodes > 1) {
      const [watched] = await repeat(() => bystander(cluster));
      console.log(
        `\nA bystander uses ${figure(watched, 'quiet', 0)} a second, and ${figure(watched, 'beside', 0)} beside ${figure(watched, 'rate', 0)} messages a second.`,
      );
    }
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
