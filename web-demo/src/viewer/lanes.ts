// The lanes under the scrub bar: one for each seat.

import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import { colorOf, displayName } from '../arena/arena.js';
import { freshContext } from './canvas.js';
import { firstTaken, type InputRun, isAbsence, runsOf } from './marks.js';

const COLORS: Record<string, string> = { missing: '#facc15', away: '#cbd5e1', left: '#05070f', joined: '#f0fdf4' };
const EMPTY_COLOR = '#2b3760';
/** So that one tick in an hour still shows. */
const MIN_MARK_PX = 2;
const NAME_PX = 11;

/** Whether a seat's number does not say who sat in it, so that the lanes need names. */
export function hasOpenSeats({ occupants, names }: FullLog): boolean {
  return occupants.length !== names.length || occupants.some(({ joinedAt }) => joinedAt > 0);
}

/** A lane is the brighter where its seat gave more commands, and only a line until somebody sits down. */
export function drawLanes(canvas: HTMLCanvasElement, log: FullLog, marks: InputRun[]): void {
  const context = freshContext(canvas);
  const width = canvas.clientWidth;
  const [perTick, pitch] = [width / Math.max(1, log.ticks), canvas.clientHeight / log.names.length];
  const startOf = (tick: number): number => Math.max(0, Math.min(width, (tick - 1) * perTick));
  const fill = (seat: number, x: number, span: number, color: string, alpha = 1, height = pitch - 2): void => {
    Object.assign(context, { fillStyle: color, globalAlpha: alpha });
    context.fillRect(x, (seat + 0.5) * pitch - height / 2, span, height);
  };
  busyShares(log, width).forEach((columns, seat) => {
    const taken = Math.floor(startOf(firstTaken(log, seat)));
    fill(seat, 0, taken, EMPTY_COLOR, 1, 2);
    columns.forEach((share, x) => x >= taken && fill(seat, x, 1, colorOf(seat).css, 0.14 + 0.3 * share));
  });
  for (const { seat, input, first, last } of marks) {
    const span = Math.max(MIN_MARK_PX, (last - first + 1) * perTick);
    fill(seat, Math.min(startOf(first), width - span), span, COLORS[input]!);
  }
  if (!hasOpenSeats(log) || pitch < NAME_PX) return;
  for (const { seat, name, joinedAt, leftAt } of log.occupants) {
    const [left, right] = [startOf(joinedAt), startOf(leftAt ?? Infinity)];
    drawName(context, displayName(name, seat), new DOMRect(left, seat * pitch, right - left, pitch));
  }
}

/** By seat, the share of each pixel column's ticks that have a command. A declared input at rest is all zeros. */
function busyShares(log: FullLog, width: number): Float32Array[] {
  const perTick = width / Math.max(1, log.ticks);
  const busy = log.names.map(() => new Float32Array(width));
  for (const { seat, input, first, last } of runsOf(log)) {
    const [columns, from, to] = [busy[seat], (first - 1) * perTick, last * perTick];
    if (!columns || /^0*$/.test(input) || isAbsence(input)) continue;
    for (let x = Math.floor(from); x < to; x++)
      columns[x] = (columns[x] ?? 0) + Math.min(to, x + 1) - Math.max(from, x);
  }
  return busy;
}

function drawName(context: CanvasRenderingContext2D, name: string, { x, y, width, height }: DOMRect): void {
  context.save();
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  Object.assign(context, {
    font: `600 ${NAME_PX}px system-ui, sans-serif`,
    textBaseline: 'middle',
    lineJoin: 'round',
    lineWidth: 2,
    strokeStyle: '#0b1020',
    fillStyle: '#e2e8f0',
    globalAlpha: 1,
  });
  context.strokeText(name, x + 6, y + height / 2 + 0.5);
  context.fillText(name, x + 6, y + height / 2 + 0.5);
  context.restore();
}
