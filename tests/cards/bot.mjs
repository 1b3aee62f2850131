// The card game of examples/cards, and a player for it.

import { play } from 'tickseal/play';
import { SeatKey } from 'tickseal/rooms';
import { importSource } from '../sdk/bundle.mjs';

export const SOURCE = 'examples/cards/src/game.ts';

export const [{ cards }, { DECK, fits }, { rulesWith }] = await Promise.all(
  ['game', 'cards', 'rules'].map((name) => importSource(`examples/cards/src/${name}.ts`)),
);

export const isTurnOf = (seat, view) => view?.current === seat && !view.isOver;

/** Plays the first card that fits, or draws. */
export function moveFor(view) {
  const [{ turn, hand }, suit] = [view, 'hearts'];
  const card = hand.find((held) => fits(held, view));
  if (!card) return { turn, draw: true };
  return card.startsWith('8 ') ? { turn, play: card, suit } : { turn, play: card };
}

/** For `playMatch`. At each turn it first waits for as many ticks as `thinking` gives. */
export function bot(thinking = () => 0) {
  let [turn, movesAt] = [0, Infinity];
  return ({ seat, tick, playerView: view, act, random }) => {
    if (!isTurnOf(seat, view)) return;
    if (view.turn !== turn) [turn, movesAt] = [view.turn, tick + thinking(random)];
    if (tick < movesAt) return;
    act(moveFor(view));
    movesAt = Infinity;
  };
}

/** A session in Node, which makes no move by itself. */
export function sitDown(server, code, options) {
  const room = { countdownMs: 0, ...options?.room };
  return play({
    server,
    game: cards,
    code,
    key: new SeatKey(),
    rules: rulesWith(),
    command: () => [],
    ...options,
    room,
  });
}
