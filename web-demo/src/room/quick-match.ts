import { isBot } from './bots.js';
import type { Visit } from './visit.js';

/** How long free seats wait for strangers. */
const STRANGERS_MS = 2000;
/** How long the others may take to get ready, and how long one who is offline to come back. */
const SLOW_MS = 20_000;
const OFFLINE_MS = 4000;
const CHECK_MS = 100;

/**
 * Keeps the wait for a quick match short: gives free seats to bots, and calls
 * `moveOn` when the room's other people hold the round up.
 */
export function speedUpQuickMatch({ session, room, bots }: Visit, moveOn: () => void): void {
  let situation = '';
  let since = 0;
  let isFilled = false;
  const timer = setInterval(() => {
    const { players, size, round } = room.state;
    const isWaiting = session.isReady && !session.isPlaying && !room.isWatching && room.isOnline;
    const now = `${isWaiting} ${round?.number} ${players.map(({ key, connected }) => connected && key).join()}`;
    if (now !== situation) [situation, since, isFilled] = [now, performance.now(), false];
    if (!isWaiting || bots.isEntering) return;

    const waited = performance.now() - since;
    const people = players.filter((member) => !isBot(member));
    // Only one page brings bots, or there would be too many.
    if (waited > STRANGERS_MS && round === null && !isFilled && people[0]?.seat === room.seat) {
      isFilled = true;
      for (let seats = players.length; seats < size; seats++) bots.add();
    }
    const others = people.filter(({ seat }) => seat !== room.seat);
    if (
      players.some(({ connected }) => !connected)
        ? waited > OFFLINE_MS
        : waited > SLOW_MS && others.some(({ ready }) => !ready)
    ) {
      clearInterval(timer);
      moveOn();
    }
  }, CHECK_MS);
  room.on('closed', () => clearInterval(timer));
}
