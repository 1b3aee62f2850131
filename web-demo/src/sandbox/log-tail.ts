// Keeps the worker's copy of a live match's log up to date, without sending all of it again.

import type { FullLog } from '../../../sdk/src/verify/replay-log.js';

/** What a `Playback` needs of the ticks after a given one. */
export type LogTail = Pick<FullLog, 'ticks' | 'inputs' | 'occupants'>;

export function tailOf({ ticks, inputs, occupants }: FullLog, after: number): LogTail {
  return {
    ticks,
    inputs: inputs.map((runs) => runs.slice(runs.findLastIndex(({ tick }) => tick <= after) + 1)),
    occupants: occupants.filter(({ joinedAt }) => joinedAt > after),
  };
}

export function append(log: FullLog, { ticks, inputs, occupants }: LogTail): void {
  log.ticks = ticks;
  log.occupants.push(...occupants);
  for (const [seat, runs] of inputs.entries()) for (const run of runs) log.inputs[seat]?.push(run);
}
