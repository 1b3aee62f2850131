// Waiting on conditions rather than on the clock.

import { setTimeout as sleep } from 'node:timers/promises';

/** Polls `probe` until it gives something truthy, and returns that. `what` names it on a timeout. */
export async function until(what, probe, timeoutMs = 60_000) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(25);
  }
}

/** Waits until each session of `play` has a `playerView`. Throws if one has failed. */
export function untilViews(sessions) {
  return until('the views', () =>
    sessions.every(({ match, error }) => {
      if (error) throw error;
      return match?.playerView;
    }),
  );
}
