// A race for any number of seats. A command whose first byte is not 0 is a click. The options are the ticks to play.

import { defineGame, math } from 'tickseal/match';

export const clicker = defineGame({
  name: 'clicker',
  version: '1',

  init: ({ seats, options }) => ({ scores: Array<number>(seats).fill(0), ticksLeft: Number(options) || 60, bonus: 0 }),

  step(state, { commands, random, tick }) {
    state.bonus = 2 + 2 * math.sin(tick / 10);
    commands.forEach(([isClicking], seat) => {
      if (isClicking) state.scores[seat]! += 1 + Math.floor(state.bonus * random.next());
    });
    state.ticksLeft--;
  },

  view: ({ scores }) =>
    scores.map((value, seat) => ({ id: seat, seat, x: value / 10, y: seat, halfWidth: 0.4, value })),

  result({ scores, ticksLeft }) {
    if (ticksLeft > 0) return false;
    const best = Math.max(...scores);
    return { scores, winners: [...scores.keys()].filter((seat) => scores[seat] === best) };
  },
});
