// Keeps the worker's copy of a live match's log up to date, without sending all of it again.

import { countUpTo, type FullLog } from '../../../sdk/src/verify/replay-log.js';

/** What a `Playback` needs of the ticks after a given one. */
export type LogTail = Pick<FullLog, 'ticks' | 'inputs' | 'occupants' | 'actions'>;

export function tailOf({ ticks, inputs, occupants, actions }: FullLog, after: number): LogTail {
  return {
    ticks,
    inputs: inputs.map((runs) => runs.slice(countUpTo(runs, after))),
    // All of them, since one that came earlier may have left since.
    occupants,
    actions: actions.slice(countUpTo(actions, after)),
  };
}

export function append(log: FullLog, { ticks, inputs, occupants, actions }: LogTail): void {
  Object.assign(log, { ticks, occupants });
  for (const action of actions) log.actions.push(action);
  for (const [seat, runs] of inputs.entries()) for (const run of runs) log.inputs[seat]?.push(run);
}
