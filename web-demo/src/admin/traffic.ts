// The relay's traffic: the month against its budget, and the last minutes.

import { setText } from '../page/dom.js';
import type { Month, Overview } from './api.js';
import { drawGraph, type Point } from './graph.js';
import { bytes } from './units.js';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** The forecast goes by this much of the past, so that it follows a change, and spans a weekend. */
const PACE_MS = 7 * DAY_MS;
const RATE_WINDOW_MS = 5 * MINUTE_MS;

let samples: { uptimeMs: number; bytesSent: number }[] = [];

/** The bytes that the month will end with at the recent pace, once there is a day to go by. */
export function forecast({ month, bytes: used, days }: Month, nowMs: number): number | undefined {
  const [start, end] = bounds(month);
  if (nowMs - start < DAY_MS) return undefined;
  const since = Math.max(start, Math.floor((nowMs - PACE_MS) / DAY_MS) * DAY_MS);
  const recent = days.filter(([day]) => Date.parse(day) >= since).reduce((sum, [, count]) => sum + count, 0);
  return used + (recent / (nowMs - since)) * (end - nowMs);
}

function bounds(month: string): [start: number, end: number] {
  const start = new Date(`${month}-01`);
  return [start.getTime(), Date.UTC(start.getUTCFullYear(), start.getUTCMonth() + 1)];
}

export function showMonth(month: Month, nowMs: number): void {
  const { bytes: used, budget, days } = month;
  const [start, end] = bounds(month.month);
  const place = (ms: number): number => (ms - start) / (end - start);
  const byDay = new Map(days.map(([day, count]) => [Date.parse(day), count]));
  // A database from before days were kept has more in the month than in its days.
  let total = Math.max(0, used - days.reduce((sum, [, count]) => sum + count, 0));
  const measured: Point[] = [[0, total]];
  for (let day = start; day < Math.min(nowMs, end); day += DAY_MS) {
    total += byDay.get(day) ?? 0;
    measured.push([place(Math.min(day + DAY_MS, nowMs)), total]);
  }
  const expected = forecast(month, nowMs);
  const dayLabel = (ms: number): [number, string] => [
    place(ms),
    new Date(ms).toLocaleDateString('en', { month: 'short', day: 'numeric', timeZone: 'UTC' }),
  ];
  drawGraph('month-graph', {
    measured,
    forecast: expected === undefined ? undefined : [1, expected],
    limit: budget === null ? undefined : { y: budget, label: `budget ${bytes(budget)}` },
    floor: budget ?? 1e6,
    xLabels: [0, 9, 19, 27].map((day) => dayLabel(start + day * DAY_MS)),
    yLabel: bytes,
  });
  const share = budget === null ? ', with no budget' : ` of ${bytes(budget)} (${Math.floor((100 * used) / budget)}%)`;
  setText('month-note', `${bytes(used)}${share}${expected ? `, heading for ${bytes(expected)}` : ''}`);
}

export function showRate({ cluster, month, ...node }: Overview): void {
  // Behind a balancer each answer may be another node's, but all have the same month.
  if (cluster && !month) return;
  const [uptimeMs, bytesSent] =
    cluster && month ? [performance.now(), month.bytes] : [node.uptimeMs, node.relay.bytesSent];
  // A server that has restarted counts from zero.
  const isOfThisRun = samples.every((sample) => sample.uptimeMs <= uptimeMs && sample.bytesSent <= bytesSent);
  samples = samples.filter(
    (sample) => isOfThisRun && sample.uptimeMs < uptimeMs && sample.uptimeMs >= uptimeMs - RATE_WINDOW_MS,
  );
  samples.push({ uptimeMs, bytesSent });
  // The axis grows with what the page has seen.
  const minutes = Math.max(1, Math.ceil((uptimeMs - (samples[0]?.uptimeMs ?? 0)) / MINUTE_MS));
  const measured = samples.slice(1).map((sample, index): Point => {
    const before = samples[index] ?? sample;
    return [
      1 - (uptimeMs - sample.uptimeMs) / (minutes * MINUTE_MS),
      (1000 * (sample.bytesSent - before.bytesSent)) / (sample.uptimeMs - before.uptimeMs),
    ];
  });
  const perSecond = (count: number): string => `${bytes(count)}/s`;
  drawGraph('rate-graph', {
    measured,
    floor: 10_000,
    xLabels: [
      [0, `${minutes} min ago`],
      [1, 'now'],
    ],
    yLabel: perSecond,
  });
  const latest = measured.at(-1);
  setText('rate-note', latest ? perSecond(latest[1]) : 'measuring');
}
