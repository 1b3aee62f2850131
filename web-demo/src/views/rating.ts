// The ending card's line on what a ranked match did to the visitor's rating.

import { type Entry, fetchEntry, fetchRank, formatRating, type Ladder } from '../ladders.js';
import { asSentence, setText } from '../page/dom.js';
import { device } from '../room/ranked.js';

/** A newcomer's rating. */
const FIRST_RATING = 1500;
const FIRST_POLL_MS = 500;
const MAX_POLL_MS = 5000;
const MAX_POLLS = 60;

/** The ladder counts a match only after the server has played it again, so this waits for that. */
export async function showRatingChange(ladder: Ladder, match: string): Promise<void> {
  setText('rating', 'Waiting for the ladder…');
  for (let poll = 1; poll <= MAX_POLLS; poll++) {
    const entry = await fetchEntry(ladder.name, match).catch(() => undefined);
    if (entry) {
      const own = await fetchRank(ladder.name, device().user).catch(() => undefined);
      return setText('rating', `${describe(ladder, entry)}${own ? ` You are number ${own.rank}.` : ''}`);
    }
    await new Promise((resolve) => setTimeout(resolve, Math.min(poll * FIRST_POLL_MS, MAX_POLL_MS)));
  }
  setText('rating', 'The ladder has not counted this match.');
}

function describe(ladder: Ladder, { changes, note }: Entry): string {
  const own = changes.find(({ user }) => user === device().user);
  if (!own?.after) return asSentence(note ? `this match moved nothing: ${note}` : 'this match moved nothing');
  const now = formatRating(ladder, own.after.rating);
  const change = Math.round(own.after.rating) - Math.round(own.before?.rating ?? FIRST_RATING);
  return `Your rating is ${now} (${change < 0 ? '−' : '+'}${Math.abs(change)}).`;
}
