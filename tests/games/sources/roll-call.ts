// Notes who has sat where, until a player ends it. So a test decides how long a match takes.

import { defineGame } from 'tickseal/match';

export const rollCall = defineGame({
  name: 'roll-call',
  version: '1',
  input: { end: 'boolean' },
  defaultOptions: { title: '' },
  init: ({ players, options }) => ({
    title: options.title,
    roll: players.flatMap((player, seat) => (player ? `${player.name} in ${seat}` : [])),
    winners: [] as number[],
  }),
  step(state, { commands, players, joined }) {
    for (const seat of joined) state.roll.push(`${players[seat]?.name} in ${seat}`);
    state.winners = [...commands.keys()].filter((seat) => commands[seat]?.end);
  },
  result: (state) => state.winners.length > 0 && state,
});
