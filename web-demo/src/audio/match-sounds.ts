import type { Match } from 'tickseal/match';
import { parseResult, secondsOf } from '../arena/arena.js';
import { watchEffectEvents } from '../arena/effect-events.js';
import { playSound } from './sound.js';

/** The last seconds are counted aloud. */
const LAST_SECONDS = 5;
const CHECK_MS = 50;

/** Gives a match its sounds, from the countdown to the end. */
export function playMatchSounds(match: Match): void {
  watchEffectEvents(match, ({ what, seat, worth }) => {
    const isMine = seat === match.seat;
    if (what === 'dash') playSound(isMine ? 'dash' : 'rivalDash');
    if (what === 'goal') playSound(!isMine ? 'rivalGoal' : worth > 1 ? 'goldenGoal' : 'goal');
  });

  let counted: number | undefined;
  const timer = setInterval(() => {
    const second = Math.floor(match.time / 1000);
    if (second === counted) return;
    counted = second;
    const left = secondsOf(match.header.body.rules) - second;
    if (second === 0) playSound('go');
    else if (second < 0 || (left > 0 && left <= LAST_SECONDS)) playSound('count');
  }, CHECK_MS);

  match.ended
    .finally(() => clearInterval(timer))
    .then(({ result }) => {
      const winners = parseResult(result)?.winners;
      if (winners) playSound(winners.length === 1 && winners[0] === match.seat ? 'win' : 'end');
    })
    // The session reports a match that fails.
    .catch(() => undefined);
}
