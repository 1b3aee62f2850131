import type { CommandOf } from 'tickseal/match';
import type { shooter } from './game.js';

const keys = new Set<string>();
onkeydown = ({ code }) => keys.add(code);
onkeyup = ({ code }) => keys.delete(code);

/** A stick for each half of the screen, from where a finger came down to where it is. */
const sticks: ({ from: PointerEvent; to: PointerEvent } | undefined)[] = [];
const sideOf = ({ pointerId }: PointerEvent): number =>
  sticks.findIndex((stick) => stick?.from.pointerId === pointerId);
onpointerdown = (from) => (sticks[Number(from.x > innerWidth / 2)] = { from, to: from });
onpointermove = (to) => Object.assign(sticks[sideOf(to)] ?? {}, { to });
onpointerup = onpointercancel = (event) => (sticks[sideOf(event)] = undefined);
onblur = () => keys.clear();

function direction(side: number, ...codes: string[]): { x: number; y: number } {
  const stick = sticks[side];
  if (stick) return { x: (stick.to.x - stick.from.x) / 40, y: (stick.to.y - stick.from.y) / 40 };
  const [left, right, up, down] = codes.map((code) => Number(keys.has(code)));
  return { x: right! - left!, y: down! - up! };
}

export function command(): CommandOf<typeof shooter.input> {
  const { x, y } = direction(1, 'ArrowLeft', 'ArrowRight', 'ArrowUp', 'ArrowDown');
  return { ...direction(0, 'KeyA', 'KeyD', 'KeyW', 'KeyS'), aim: Math.atan2(y, x), fire: Math.hypot(x, y) > 0.3 };
}
