// Each seat holds a number that only it sees. The match ends once all have sent an action, and the highest wins.

import { type BodyFields, defineGame } from 'tickseal/match';

const HIDDEN = 0;

export const highNumber = defineGame({
  name: 'high-number',
  version: '1',
  init: ({ seats, random }) => ({
    hands: Array.from({ length: seats }, () => 100_000_000 + random.below(900_000_000)),
    said: Array<unknown>(seats).fill(null),
  }),
  step(state, { actions }) {
    for (const { seat, value } of actions) state.said[seat] = value;
  },
  result: ({ hands, said }) => !said.includes(null) && { winners: [hands.indexOf(Math.max(...hands))] },
  view: ({ hands }) => hands.map((value, seat) => card(seat, value)),
  viewFor: ({ hands }, viewer) => hands.map((value, seat) => card(seat, seat === viewer ? value : HIDDEN)),
  playerView: ({ hands, said }, seat) => ({ hand: seat === null ? null : hands[seat], said }),
});

function card(seat: number, value: number): BodyFields {
  return { id: seat, seat, shape: 'box', x: 3 * seat, halfWidth: 1, halfHeight: 1.5, value };
}
