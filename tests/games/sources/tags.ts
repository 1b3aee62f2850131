// Seat 0's body has data, and each tick an event. A command that is not empty scores. The options are the ticks to
// play, or `broken view`, with which `view` throws from tick 30.

import { defineGame } from 'tickseal/match';

export const tagAt = (tick: number): unknown => ({ name: 'Zoë "\n" 🎲', items: [Math.floor(tick / 20), null] });

export const tags = defineGame({
  name: 'tags',
  version: '1',

  init: ({ seats, options }) => ({ scores: Array<number>(seats).fill(0), tick: 0, options }),

  step(state, { commands, tick, emit }) {
    state.tick = tick;
    emit({ id: tick });
    commands.forEach((command, seat) => (state.scores[seat]! += command.length));
  },

  view({ scores, tick, options }) {
    if (options === 'broken view' && tick >= 30) throw new Error('nothing to draw');
    const tag = tagAt(tick);
    return scores.map((x, seat) => ({ id: seat, seat, x, value: tick, data: seat === 0 ? tag : undefined }));
  },

  result: ({ scores, tick, options }) =>
    tick === Number(options) && { scores, winners: [scores.indexOf(Math.max(...scores))] },
});
