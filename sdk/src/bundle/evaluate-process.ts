// The process in which a game's code is loaded. It reads the code from its standard input, and writes an `Outcome`.

import { readFileSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { runInNewContext } from 'node:vm';
import { watch } from '../game/watch.js';
import type { Position } from './compile.js';

/** `stack` has the innermost call first. */
export type Outcome =
  | { answer: string }
  | { thrown: string; stack: Position[] }
  | { impure: string; stack: Position[] }
  | { timedOut: true; stack: Position[] };

const FILENAME = 'tickseal-bundle';
const PROFILE_MS = 200;

const code = readFileSync(0, 'utf8');
const timeoutMs = Number(process.argv[2]);

/** As in the sandbox, planck's step may read the clock. */
let isWatched = true;
const __ticksealWatch = (value: boolean): void => void (isWatched = value);

/** With the globals that the server gives a bundle. */
function run(timeout: number): string {
  const silent = new Proxy({}, { get: () => () => undefined });
  // This process's own Math and Date, since `watch` wraps those.
  const globals = { Math, Date, TextEncoder, TextDecoder, console: silent, __ticksealWatch, ticksealAnswer: '' };
  const options = { filename: FILENAME, lineOffset: -1, timeout, microtaskMode: 'afterEvaluate' } as const;
  runInNewContext(`(function () { 'use strict';\n${code}\n})()`, globals, { ...options, displayErrors: false });
  return globals.ticksealAnswer;
}

/** A timeout has no stack, so the code runs again under the profiler. Gives the busiest line first. */
async function busyLines(): Promise<Position[]> {
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  try {
    run(PROFILE_MS);
  } catch {
    // It times out again.
  }
  const { profile } = await session.post('Profiler.stop');
  return profile.nodes
    .flatMap(({ callFrame, positionTicks = [] }) => (callFrame.url === FILENAME ? positionTicks : []))
    .sort((a, b) => b.ticks - a.ticks)
    .map(({ line }) => ({ line, column: Infinity }));
}

function positionsOf(stack: unknown): Position[] {
  const frames = [...String(stack).matchAll(new RegExp(`${FILENAME}:(\\d+):(\\d+)`, 'g'))];
  return frames.map(([, line, column]) => ({ line: Number(line), column: Number(column) - 1 }));
}

async function outcome(): Promise<Outcome> {
  let firstImpure: Outcome | undefined;
  const report = (call: string, advice: string): void => {
    if (!isWatched) return;
    firstImpure ??= { impure: `${call}, which differs between players: ${advice}`, stack: positionsOf(Error().stack) };
  };
  try {
    const answer = watch(report, () => run(timeoutMs));
    return firstImpure ?? { answer };
  } catch (thrown) {
    const { code, stack } = Object(thrown) as { code?: unknown; stack?: unknown };
    if (code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return { timedOut: true, stack: await busyLines() };
    return { thrown: String(thrown), stack: positionsOf(stack) };
  }
}

// The server never looks at a promise either.
process.on('unhandledRejection', () => undefined);
writeFileSync(1, JSON.stringify(await outcome()));
