// Deals a shuffled deck, and keeps every action for ten seconds. So its hash covers what each engine makes of them.

import { defineGame } from 'tickseal/match';

export const scrapbook = defineGame({
  name: 'scrapbook',
  version: '1',
  init: ({ random }) => ({ deck: random.shuffle([...Array(52).keys()]), pages: [] as unknown[], seconds: 0 }),
  step(state, { actions, dt }) {
    state.pages.push(...actions);
    state.seconds += dt;
  },
  result: ({ deck, pages, seconds }) => seconds >= 10 && { deck, actions: pages.length },
  viewFor: ({ deck }, seat) => (seat === null ? [] : [{ id: 0, value: deck[seat]! }]),
  playerView: ({ deck, pages }, seat) => ({ card: seat === null ? null : deck[seat], actions: pages.length }),
});
