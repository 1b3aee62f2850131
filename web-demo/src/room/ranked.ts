// The ladders on which this page can play, and the visitor's identity there.

import { deviceLogin } from 'tickseal/device';
import { GAME, MAX_SEATS, MIN_SEATS } from '../arena/arena.js';
import { fetchLadders, type Ladder } from '../ladders.js';

let login: ReturnType<typeof deviceLogin> | undefined;

/** The first call makes a key, so a visitor of a server without ladders never gets one. */
export function device(): ReturnType<typeof deviceLogin> {
  return (login ??= deviceLogin());
}

/** The page has no sign-up, so it needs ladders that take device logins. */
export async function arenaLadders(): Promise<Ladder[]> {
  const fits = ({ game, size }: Ladder): boolean => game === GAME.game && size >= MIN_SEATS && size <= MAX_SEATS;
  return (await fetchLadders()).filter((ladder) => fits(ladder) && ladder.devices);
}

export async function findLadder(name: string): Promise<Ladder> {
  const ladder = (await arenaLadders()).find((known) => known.name === name);
  if (!ladder) throw new Error(`this server has no ladder "${name}" for the arena that takes device logins`);
  return ladder;
}
