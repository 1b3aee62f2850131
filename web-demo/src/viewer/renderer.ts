// Draws any game from its bodies alone. What a body is, it guesses from its size and its seat.

import type { Body } from 'tickseal/match';
import { colorOf } from '../arena/arena.js';
import type { Frame, Scan } from '../sandbox/messages.js';
import { type Bounds, enclose } from './bounds.js';
import { freshContext } from './canvas.js';

/** For bodies of no seat, by kind. */
const NEUTRALS = ['#94a3c4', '#cbd5e1', '#d6c7a1', '#f1f5f9', '#6677a3', '#a5b4c8', '#c4b5a5', '#8fb3b0'];
const MARGIN_PX = 14;
/** A body this wide, as a share of the whole, is a place that others move on, and is drawn faintly. */
const ZONE_SHARE = 0.1;
const FLOOR_SHARE = 0.6;
const LABEL_SHARE = 0.06;
/** How long an event is shown. */
const EVENT_MS = 600;

export interface Scene {
  frame: Pick<Frame, 'tick' | 'before' | 'bodies'>;
  scan: Pick<Scan, 'bounds' | 'events'> | null;
  /** In ticks, with a fraction. */
  position: number;
  tickMs: number;
  /** By seat. */
  isAbsent: boolean[];
  showsValues: boolean;
}

export function drawFrame(
  canvas: HTMLCanvasElement,
  { frame, scan, position, tickMs, isAbsent, showsValues }: Scene,
): void {
  const context = freshContext(canvas);
  const bounds = enclose(scan?.bounds ?? null, frame.bodies);
  if (!bounds) return;
  const { project, extent } = camera(bounds, canvas.clientWidth, canvas.clientHeight);
  const all = glide(frame, Math.min(1, Math.max(0, position - frame.tick + 1)));
  const shareOf = (body: Body): number => (2 * Math.min(body.halfWidth, body.halfHeight)) / extent;
  const depthOf = (body: Body): number => (isFloor(body, shareOf(body)) ? 0 : 1);
  const bodies = all
    .filter((body) => !isLabel(body))
    .map(project)
    .sort((a, b) => depthOf(a) - depthOf(b));

  for (const body of bodies) drawBody(context, body, shareOf(body), body.seat !== null && isAbsent[body.seat] === true);
  for (const event of scan?.events ?? []) {
    const age = ((position - event.tick) * tickMs) / EVENT_MS;
    if (age < 0) break;
    if (age < 1) drawEvent(context, project(event), age);
  }
  for (const body of bodies) {
    const share = shareOf(body);
    const isShown = showsValues ? body.value !== 0 || share >= ZONE_SHARE : share >= ZONE_SHARE && body.seat !== null;
    if (!isShown) continue;
    if (share < ZONE_SHARE) drawValue(context, body, 12, 'white');
    else drawValue(context, body, Math.min(26, Math.max(12, body.halfWidth * 0.6)), tint(body));
  }
  for (const label of all.filter(isLabel))
    drawValue(context, project(label), Math.min(26, Math.max(12, extent * LABEL_SHARE)), tint(label));
}

/** A body with no size is there for its value, as a score or a clock is. */
function isLabel({ halfWidth, halfHeight }: Body): boolean {
  return halfWidth === 0 && halfHeight === 0;
}

function isFloor({ seat }: Body, share: number): boolean {
  return share >= FLOOR_SHARE && seat === null;
}

/** `project` gives a body in pixels, and `extent` is the shorter side of the bounds in pixels. */
function camera(
  { left, top, right, bottom }: Bounds,
  width: number,
  height: number,
): { project: (body: Body) => Body; extent: number } {
  const [across, down] = [right - left || 1, bottom - top || 1];
  const scale = Math.min((width - 2 * MARGIN_PX) / across, (height - 2 * MARGIN_PX) / down);
  const pixels = (length: number): number => Math.max(1, Math.abs(length) * scale);
  const project = (body: Body): Body => ({
    ...body,
    x: width / 2 + (body.x - (left + right) / 2) * scale,
    y: height / 2 + (body.y - (top + bottom) / 2) * scale,
    halfWidth: pixels(body.halfWidth),
    halfHeight: pixels(body.shape === 'circle' ? body.halfWidth : body.halfHeight),
  });
  return { project, extent: Math.min(across, down) * scale };
}

function glide({ before, bodies }: Scene['frame'], progress: number): Body[] {
  if (progress === 1) return bodies;
  const earlier = new Map(before.map((body) => [body.id, body]));
  return bodies.map((to) => {
    const from = earlier.get(to.id) ?? to;
    const turn = Math.atan2(Math.sin(to.angle - from.angle), Math.cos(to.angle - from.angle));
    return {
      ...to,
      x: from.x + (to.x - from.x) * progress,
      y: from.y + (to.y - from.y) * progress,
      angle: from.angle + turn * progress,
    };
  });
}

function tint({ seat, kind }: Body): string {
  return seat === null ? (NEUTRALS[kind % NEUTRALS.length] ?? 'white') : colorOf(seat).css;
}

function drawBody(context: CanvasRenderingContext2D, body: Body, share: number, isAbsent: boolean): void {
  const { shape, x, y, angle, halfWidth, halfHeight } = body;
  const asFloor = isFloor(body, share);
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  context.beginPath();
  if (shape === 'circle') context.arc(0, 0, halfWidth, 0, 2 * Math.PI);
  else
    context.roundRect(
      -halfWidth,
      -halfHeight,
      2 * halfWidth,
      2 * halfHeight,
      Math.min(4, halfWidth / 3, halfHeight / 3),
    );
  context.fillStyle = asFloor ? '#151e3b' : tint(body);
  context.globalAlpha = asFloor ? 1 : share >= ZONE_SHARE || isAbsent ? 0.22 : 1;
  context.fill();
  if (share >= ZONE_SHARE || isAbsent) {
    Object.assign(context, {
      globalAlpha: 1,
      lineWidth: asFloor ? 3 : 1.5,
      strokeStyle: asFloor ? '#3a4a80' : tint(body),
    });
    context.setLineDash(isAbsent ? [4, 4] : []);
    context.stroke();
  }
  context.restore();
}

function drawEvent(context: CanvasRenderingContext2D, event: Body, age: number): void {
  context.save();
  Object.assign(context, { globalAlpha: 1 - age, lineWidth: 3, strokeStyle: tint(event) });
  context.beginPath();
  context.arc(event.x, event.y, 12 + 30 * Math.sqrt(age), 0, 2 * Math.PI);
  context.stroke();
  context.restore();
}

function drawValue(context: CanvasRenderingContext2D, body: Body, size: number, color: string): void {
  context.save();
  Object.assign(context, {
    font: `700 ${size}px system-ui, sans-serif`,
    textAlign: 'center',
    textBaseline: 'middle',
    lineJoin: 'round',
    lineWidth: 3,
  });
  Object.assign(context, { strokeStyle: '#0b1020', fillStyle: color });
  context.strokeText(`${body.value}`, body.x, body.y);
  context.fillText(`${body.value}`, body.x, body.y);
  context.restore();
}
