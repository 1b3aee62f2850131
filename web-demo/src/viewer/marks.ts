// The runs of ticks in which a seat gave no command, and the lanes that show them under the scrub bar.

import type { ReplayLog } from 'tickseal/verify';
import { colorOf } from '../arena/arena.js';
import { freshContext } from './canvas.js';

const COLORS = { missing: '#facc15', away: '#cbd5e1', left: '#05070f' };
/** So that one tick in an hour still shows. */
const MIN_MARK_PX = 2;

export type Absence = keyof typeof COLORS;

export interface InputRun {
  seat: number;
  input: string;
  first: number;
  last: number;
}

export function isAbsence(input: string): input is Absence {
  return Object.hasOwn(COLORS, input);
}

function* runsOf({ inputs, ticks }: ReplayLog): Generator<InputRun> {
  for (const [seat, runs] of inputs.entries()) {
    for (const [index, { tick, input }] of runs.entries())
      yield { seat, input, first: tick, last: (runs[index + 1]?.tick ?? ticks + 1) - 1 };
  }
}

/** In the order of their first ticks. */
export function marksOf(log: ReplayLog): InputRun[] {
  const marks = [];
  for (const run of runsOf(log)) if (isAbsence(run.input)) marks.push(run);
  return marks.sort((a, b) => a.first - b.first);
}

/** Such as "3 missing, 120 away, left at 900", in ticks. */
export function summaryOf(marks: InputRun[], seat: number): string {
  const of = (input: Absence): InputRun[] => marks.filter((mark) => mark.seat === seat && mark.input === input);
  const counted = (input: Absence): string => {
    const ticks = of(input).reduce((sum, { first, last }) => sum + last - first + 1, 0);
    return ticks > 0 ? `${ticks} ${input}` : '';
  };
  const [departure] = of('left');
  return [counted('missing'), counted('away'), departure ? `left at ${departure.first}` : '']
    .filter(Boolean)
    .join(', ');
}

/** A lane for each seat, which is the brighter where the seat gave more commands. */
export function drawLanes(canvas: HTMLCanvasElement, log: ReplayLog, marks: InputRun[]): void {
  const context = freshContext(canvas);
  const width = canvas.clientWidth;
  const [perTick, pitch] = [width / Math.max(1, log.ticks), canvas.clientHeight / log.names.length];
  const fill = (seat: number, x: number, span: number, color: string, alpha: number): void => {
    Object.assign(context, { fillStyle: color, globalAlpha: alpha });
    context.fillRect(x, seat * pitch + 1, span, pitch - 2);
  };
  // The share of each pixel column's ticks that have a command. A declared input at rest is all zeros.
  const busy = log.names.map(() => new Float32Array(width));
  for (const { seat, input, first, last } of runsOf(log)) {
    const [columns, from, to] = [busy[seat], (first - 1) * perTick, last * perTick];
    if (!columns || /^0*$/.test(input) || isAbsence(input)) continue;
    for (let x = Math.floor(from); x < to; x++)
      columns[x] = (columns[x] ?? 0) + Math.min(to, x + 1) - Math.max(from, x);
  }
  busy.forEach((columns, seat) =>
    columns.forEach((share, x) => fill(seat, x, 1, colorOf(seat).css, 0.14 + 0.3 * share)),
  );
  for (const { seat, input, first, last } of marks) {
    const span = Math.max(MIN_MARK_PX, (last - first + 1) * perTick);
    fill(seat, Math.min((first - 1) * perTick, width - span), span, COLORS[input as Absence], 1);
  }
}
