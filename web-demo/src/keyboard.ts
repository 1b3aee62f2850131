import { Key } from './arena.js';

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

/** Listens while `isPlaying`. Returns a function that gives the keys for one tick. */
export function watchKeyboard(isPlaying: () => boolean): () => number {
  const held = new Set<string>();
  // A tap between two ticks must still count.
  let tapped = 0;
  addEventListener('keydown', (event) => {
    const key = KEYS[event.code];
    if (key === undefined || !isPlaying() || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    held.add(event.code);
    tapped |= key;
  });
  addEventListener('keyup', (event) => held.delete(event.code));
  addEventListener('blur', () => held.clear());
  return () => {
    const keys = [...held].reduce((all, code) => all | (KEYS[code] ?? 0), tapped);
    tapped = 0;
    return keys;
  };
}
