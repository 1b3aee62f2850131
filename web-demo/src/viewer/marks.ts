// The ticks at which somebody joined, and the runs of ticks in which a player gave no command.

import type { Occupancy } from 'tickseal/verify';
import type { FullLog } from '../../../sdk/src/verify/replay-log.js';

const ABSENCES = ['missing', 'away', 'left'];

export interface InputRun {
  seat: number;
  input: string;
  first: number;
  last: number;
}

export function isAbsence(input: string): boolean {
  return ABSENCES.includes(input);
}

export function* runsOf({ inputs, ticks }: FullLog): Generator<InputRun> {
  for (const [seat, runs] of inputs.entries()) {
    for (const [index, { tick, input }] of runs.entries())
      yield { seat, input, first: tick, last: (runs[index + 1]?.tick ?? ticks + 1) - 1 };
  }
}

/** The first tick at which somebody is in a seat: 0 from the start, and Infinity if it stays empty. */
export function firstTaken({ occupants }: FullLog, seat: number): number {
  return occupants.find((occupant) => occupant.seat === seat)?.joinedAt ?? Infinity;
}

/** In the order of their first ticks. Besides the absences there is the `input` `joined`. */
export function marksOf(log: FullLog): InputRun[] {
  const marks = [];
  // A seat that nobody has had yet is sealed as `left` too.
  for (const run of runsOf(log)) if (isAbsence(run.input) && run.first >= firstTaken(log, run.seat)) marks.push(run);
  for (const { seat, joinedAt } of log.occupants)
    if (joinedAt > 0) marks.push({ seat, input: 'joined', first: joinedAt, last: joinedAt });
  return marks.sort((a, b) => a.first - b.first);
}

/** Such as "joined at 60, 3 missing, 120 away, left at 900", in ticks. */
export function summaryOf(marks: InputRun[], { seat, joinedAt, leftAt }: Occupancy): string {
  const own = marks.filter((mark) => mark.seat === seat && mark.first >= joinedAt && mark.first < (leftAt ?? Infinity));
  const counted = (input: string): string => {
    const ticks = own.reduce((sum, mark) => sum + (mark.input === input ? mark.last - mark.first + 1 : 0), 0);
    return ticks > 0 ? `${ticks} ${input}` : '';
  };
  return [joinedAt && `joined at ${joinedAt}`, counted('missing'), counted('away'), leftAt && `left at ${leftAt}`]
    .filter(Boolean)
    .join(', ');
}
