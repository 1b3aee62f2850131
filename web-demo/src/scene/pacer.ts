/** A frame this long after the last means a busy machine, even with a display of 30 Hz. */
const LATE_MS = 40;
/** The least time between drawings: what a late frame adds, what a punctual one takes off, and its limit. */
const REST_MS = { added: 10, removed: 0.2, most: 100 };

/**
 * Calls `draw` at every frame while the machine keeps up, and at fewer when it does not. Drawing
 * shares its thread with the netcode, and a missed frame costs less than a missed tick.
 */
export function paceFrames(draw: (time: number, delta: number) => void): void {
  let rest = 0;
  let lastFrame = performance.now();
  let lastDrawn = lastFrame;
  const frame = (time: number): void => {
    requestAnimationFrame(frame);
    rest = time - lastFrame > LATE_MS ? Math.min(rest + REST_MS.added, REST_MS.most) : Math.max(rest - REST_MS.removed, 0);
    lastFrame = time;
    if (time - lastDrawn < rest) return;
    draw(time, time - lastDrawn);
    lastDrawn = time;
  };
  requestAnimationFrame(frame);
}
