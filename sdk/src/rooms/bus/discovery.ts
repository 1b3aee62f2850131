// Finds rooms on a bus. A room counts as absent if no page answers in time.

import { type Advert, type Bus, Topic } from './topic.js';

/** The wait has several rounds, so that a page that was busy during one still receives its answers. */
const ROUNDS = 3;
const ROUND_MS = 500;

/**
 * The id of the page that coordinates the room. It is this page's own if there was none, and no better
 * `claim` to open the room than this one.
 */
export async function findCoordinator(topic: Topic, claim?: string): Promise<string | undefined> {
  let coordinator: string | undefined;
  let silentRounds = 0;
  let wake = (): void => undefined;
  const stop = topic.on('note', (note, from) => {
    if (note.type === 'here') {
      coordinator = from;
      wake();
    }
    if (note.type === 'seek' && note.claim !== undefined && (claim === undefined || note.claim < claim))
      silentRounds = 0;
  });
  // A page with a better claim soon becomes the coordinator, or is gone.
  for (let round = 0; !coordinator && silentRounds++ < ROUNDS && round < 10 * ROUNDS; round++) {
    topic.send({ type: 'seek', claim });
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ROUND_MS);
      wake = () => resolve(clearTimeout(timer));
    });
  }
  stop();
  return coordinator ?? (claim === undefined ? undefined : topic.id);
}

/** A game's public and quick rooms, the fullest first. */
export async function browse(bus: Bus, game: string, key?: string): Promise<Advert[]> {
  const topic = await Topic.open(bus, 'game', game);
  const adverts = new Map<string, Advert>();
  topic.on('note', (note, from) => note.type === 'advert' && adverts.set(from, note.advert));
  for (let round = 0; round < ROUNDS - 1; round++) {
    topic.send({ type: 'browse', key });
    await new Promise((resolve) => setTimeout(resolve, ROUND_MS));
  }
  topic.close();
  const free = ({ listing }: Advert): number => listing.size - listing.players;
  return [...adverts.values()].sort((a, b) => free(a) - free(b) || (a.listing.code < b.listing.code ? -1 : 1));
}
