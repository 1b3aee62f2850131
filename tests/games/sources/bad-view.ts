// Once a seat has sent "throw" or "grow", its view does that. "bye" ends the match.

import { defineGame } from 'tickseal/match';

export const badView = defineGame({
  name: 'bad-view',
  version: '1',
  init: ({ seats }) => ({ said: Array<unknown>(seats).fill(null) }),
  step({ said }, { actions }) {
    for (const { seat, value } of actions) said[seat] = value;
  },
  playerView({ said }, seat) {
    const own = seat === null ? null : said[seat];
    if (own === 'throw') throw new Error('the queen of spades is hidden');
    return own === 'grow' ? 'x'.repeat(65_536) : { own };
  },
  result: ({ said }) => said.includes('bye') && 'over',
});
