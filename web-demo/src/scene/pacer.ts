/** A frame that comes this long after it was due means a busy machine, even with a display of 30 Hz. */
const LATE_MS = 40;
/** The pause between frames: a late one doubles it and adds `step`, and a punctual one multiplies it by `decay`. */
const REST = { step: 5, decay: 0.94, mostMs: 250 };
/** A shorter pause than this would end within the same frame. */
const FRAME_MS = 16;

/**
 * Calls `draw` at every frame while the machine keeps up, and at fewer when it does not. Drawing
 * shares its thread with the netcode, and a missed frame costs less than a missed tick.
 */
export function paceFrames(draw: (time: number, delta: number) => void): void {
  let rest = 0;
  let last = performance.now();
  let dueAt = last;
  const frame = (time: number): void => {
    const now = performance.now();
    rest = now - dueAt > LATE_MS ? Math.min(2 * rest + REST.step, REST.mostMs) : rest * REST.decay;
    dueAt = now + rest;
    // Asking for a frame wakes the compositor, even if nothing is drawn in it.
    if (rest < FRAME_MS) requestAnimationFrame(frame);
    else setTimeout(() => requestAnimationFrame(frame), rest);
    draw(time, time - last);
    last = time;
  };
  requestAnimationFrame(frame);
}
