// Buttons and axes are those of the standard layout: https://w3c.github.io/gamepad/#remapping

import { Key, keysToward } from '../arena/arena.js';

const DEAD_ZONE = 0.3;
const START = 9;
/** The four face buttons, the right shoulder and the right trigger all dash. */
const BUTTONS: [key: number, buttons: number[]][] = [
  [Key.dash, [0, 1, 2, 3, 5, 7]],
  [Key.up, [12]],
  [Key.down, [13]],
  [Key.left, [14]],
  [Key.right, [15]],
];
const POLL_MS = 50;

function gamepads(): Gamepad[] {
  // Some browsers keep gamepads from pages on plain HTTP, or in frames.
  try {
    return navigator.getGamepads().filter((pad) => pad !== null);
  } catch {
    return [];
  }
}

/** The keys for one tick, from every gamepad. */
export function gamepadKeys(): number {
  let keys = 0;
  for (const { axes, buttons } of gamepads()) {
    const [x = 0, y = 0] = axes;
    if (Math.hypot(x, y) > DEAD_ZONE) keys |= keysToward({ x, y });
    for (const [key, indices] of BUTTONS) keys |= indices.some((index) => buttons[index]?.pressed) ? key : 0;
  }
  return keys;
}

/** Calls `pressed` each time that a gamepad's Start goes down. */
export function watchStartButton(pressed: () => void): void {
  let wasDown = false;
  const poll = (): void => {
    const isDown = gamepads().some(({ buttons }) => buttons[START]?.pressed);
    if (isDown && !wasDown) pressed();
    wasDown = isDown;
  };
  addEventListener('gamepadconnected', () => setInterval(poll, POLL_MS), { once: true });
}
