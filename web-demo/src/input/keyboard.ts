import { Key } from '../arena/arena.js';

/** By position, so that WASD is where it should be on every layout. */
const KEYS: Record<string, number | undefined> = {
  ArrowUp: Key.up,
  ArrowDown: Key.down,
  ArrowLeft: Key.left,
  ArrowRight: Key.right,
  KeyW: Key.up,
  KeyS: Key.down,
  KeyA: Key.left,
  KeyD: Key.right,
  Space: Key.dash,
};

/** A key that follows another this closely is still meant for the game, though the match has just ended. */
const AFTERPLAY_MS = 500;

/** Takes the game's keys from the page while `isPlaying`. Returns a function that gives those for one tick. */
export function watchKeyboard(isPlaying: () => boolean): () => number {
  const held = new Set<string>();
  // A tap between two ticks must still count.
  let tapped = 0;
  let pressedAt = -Infinity;
  const isForGame = ({ code, target, timeStamp }: KeyboardEvent): boolean =>
    code in KEYS &&
    (isPlaying() || held.has(code) || timeStamp - pressedAt < AFTERPLAY_MS) &&
    !(target instanceof HTMLInputElement);
  addEventListener('keydown', (event) => {
    if (!isForGame(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (isPlaying()) pressedAt = event.timeStamp;
    held.add(event.code);
    tapped |= KEYS[event.code] ?? 0;
  });
  addEventListener('keyup', (event) => {
    // Firefox presses the focused button when the space bar comes up.
    if (held.delete(event.code)) event.preventDefault();
  });
  addEventListener('blur', () => held.clear());
  return () => {
    const keys = [...held].reduce((all, code) => all | (KEYS[code] ?? 0), tapped);
    tapped = 0;
    return keys;
  };
}
