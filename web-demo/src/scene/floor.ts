// What never moves. It is painted when a goal comes or goes, and copied at each frame.

import type { Body } from 'tickseal/match';
import { colorOf, find, Kind } from '../arena/arena.js';

const TURN = 2 * Math.PI;
const LINE = '#2b3760';

/** `context` measures in metres from the centre. */
export function paintFloor(context: CanvasRenderingContext2D, bodies: Body[], mySeat: number): void {
  const radius = find(bodies, Kind.field)?.halfWidth ?? 0;
  const circle = (x: number, y: number, radius: number): Path2D => {
    const path = new Path2D();
    path.arc(x, y, radius, 0, TURN);
    return path;
  };
  const stroke = (path: Path2D, color: string, width: number): void => {
    Object.assign(context, { strokeStyle: color, lineWidth: width, lineCap: 'round', lineJoin: 'round' }).stroke(path);
  };
  const glow = (x: number, y: number, radius: number, inner: string, outer: string): void => {
    const gradient = context.createRadialGradient(x, y, 0, x, y, radius);
    gradient.addColorStop(0, inner);
    gradient.addColorStop(1, outer);
    Object.assign(context, { fillStyle: gradient }).fill(circle(x, y, radius));
  };
  const goals = bodies.flatMap(({ kind, seat, x, y, halfWidth }) =>
    kind === Kind.goal && seat !== null ? [{ x, y, size: halfWidth, seat }] : [],
  );

  context.save();
  // Goals overlap the wall.
  context.clip(circle(0, 0, radius));
  glow(0, 0, radius, '#1c2748', '#111831');
  for (const share of [0.3, 0.62]) stroke(circle(0, 0, radius * share), LINE, 0.05);
  for (const { x, y, size, seat } of goals) {
    const color = colorOf(seat).css;
    const isMine = seat === mySeat;
    glow(x, y, size * (isMine ? 2.6 : 1.7), `${color}${isMine ? '70' : '40'}`, `${color}00`);
    glow(x, y, size, `${color}10`, `${color}${isMine ? '60' : '30'}`);
    stroke(circle(x, y, size), color, isMine ? 0.14 : 0.07);
    if (isMine) stroke(arrowsTo(x, y), `${color}48`, 0.16);
  }
  context.restore();

  stroke(circle(0, 0, radius + 0.1), '#3b4a7d', 0.2);
  for (const { x, y, size, seat } of goals) {
    const [bearing, spread] = [Math.atan2(y, x), (size / radius) * 0.9];
    const mouth = new Path2D();
    mouth.arc(0, 0, radius + 0.1, bearing - spread, bearing + spread);
    stroke(mouth, colorOf(seat).css, 0.24);
  }
}

/** Chevrons on the way from the centre to a place. */
function arrowsTo(x: number, y: number): Path2D {
  const arrows = new Path2D();
  const turned = new DOMMatrix().rotateFromVector(x, y);
  for (const distance of [3.9, 4.7, 5.5])
    arrows.addPath(new Path2D(`M${distance - 0.4} -0.55 L${distance} 0 L${distance - 0.4} 0.55`), turned);
  return arrows;
}
