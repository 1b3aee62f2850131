// The hub beside @deepstream/server, on loopback. Linux only.
//
//   cargo build --release && node bench/hub/run.mjs [--runs 5] [--against BINARY] [events patches memory reconnect]
//
// Each run starts a fresh server, and the two take turns. With --against, another build of tickseal
// stands in deepstream's place. docs/performance.md has the method.

import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startDeepstream } from '../../tests/hub/support/deepstream.mjs';
import * as loads from './loads.mjs';

process.env.TEST_BINARY ??= 'target/release/tickseal';
const { startServer } = await import('../../tests/support/server.mjs');

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '5' }, against: { type: 'string' } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(loads);
const runs = Number(values.runs);
if (!(runs >= 1) || !names.every((name) => name in loads)) {
  console.error(`usage: run.mjs [--runs N] [--against BINARY] [${Object.keys(loads).join(' ')}]`);
  process.exit(2);
}

// All clients share one address, so its limit has to go.
const tickseal = (executable) => startServer(null, { args: ['--no-rate-limits'], executable });
const servers = {
  tickseal: () => tickseal(),
  peer: () => (values.against ? tickseal(values.against) : startDeepstream(null)),
};

/** For each figure, each server's samples. */
const samples = {};
for (const name of names) {
  for (let run = 0; run < runs; run++) {
    for (const [label, start] of Object.entries(servers)) {
      const server = await start();
      const watchdog = setTimeout(
        () => (console.error(`${label} is stuck in ${name}`), server.stop('SIGKILL')),
        120_000,
      );
      const figures = await loads[name](server).finally(() => (clearTimeout(watchdog), server.stop('SIGKILL')));
      for (const [figure, value] of Object.entries(figures)) ((samples[figure] ??= {})[label] ??= []).push(value);
    }
  }
}

const sorted = (values) => values.toSorted((a, b) => a - b);
const median = (values) => (sorted(values)[(values.length - 1) >> 1] + sorted(values)[values.length >> 1]) / 2;
const cell = (values) =>
  `${median(values).toFixed(2)} (${Math.min(...values).toFixed(2)} to ${Math.max(...values).toFixed(2)})`;

console.log(`Medians of ${runs} runs, on ${cpus().length} × ${cpus()[0].model} with Node ${process.version}\n`);
console.log(`| | tickseal | ${values.against ?? 'deepstream'} | Ratio |\n|---|---|---|---|`);
for (const [figure, { tickseal, peer }] of Object.entries(samples)) {
  console.log(`| ${figure} | ${cell(tickseal)} | ${cell(peer)} | ${(median(tickseal) / median(peer)).toFixed(2)} |`);
}
