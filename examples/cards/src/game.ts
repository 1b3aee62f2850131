import { defineGame, type Random, type Step } from 'tickseal/match';
import { type Card, DECK, fits, isWild, type Suit, suitOf, SUITS } from './cards.js';

const HAND_SIZE = 5;
const [MIN_TURN_SECONDS, MAX_TURN_SECONDS] = [5, 600];
export const MAX_PLAYERS = 4;
/** `goal` is the number of deals that wins the match. */
export const DEFAULTS = { turnSeconds: 30, goal: 1 };

type Options = typeof DEFAULTS;

/** It names its turn, so that a move that comes after the timer cannot count for a later one. */
export type Move = { turn: number } & ({ play: Card; suit?: Suit } | { draw: true });

interface Deal {
  /** By seat, and null for one who is not in the game. */
  hands: (Card[] | null)[];
  stock: Card[];
  top: Card;
  suit: Suit;
}

interface State extends Deal {
  /** The number of the turn, and whose it is. */
  turn: number;
  current: number;
  /** The tick at which the turn runs out. A countdown would change the state and every view at each tick. */
  deadline: number;
  last: { seat: number; did: 'play' | 'draw' | 'wait' | 'leave' | 'win' } | null;
  /** The deals that each seat has won. */
  wins: number[];
  isOver: boolean;
}

export interface View extends Omit<State, 'hands' | 'stock'> {
  /** Null for a watcher. */
  hand: Card[] | null;
  handSizes: (number | null)[];
  stockSize: number;
}

/** The host chooses the options, so they may be any number. */
export const clampTurn = (seconds: number): number => Math.min(Math.max(seconds, MIN_TURN_SECONDS), MAX_TURN_SECONDS);
const turnTicks = ({ turnSeconds }: Options, dt: number): number => Math.round(clampTurn(turnSeconds) / dt);

const seatsOf = (hands: Deal['hands']): number[] => [...hands.keys()].filter((seat) => hands[seat]);

function deal(isSeated: boolean[], random: Random): Deal {
  const stock = random.shuffle([...DECK]);
  const top = stock.pop()!;
  const hands = isSeated.map((seated, seat) => (seated && seat < MAX_PLAYERS ? stock.splice(0, HAND_SIZE) : null));
  return { hands, stock, top, suit: suitOf(top) };
}

/** A page can send any JSON at any time. Changes nothing, and gives false, unless `value` is a legal move. */
function tryMove(state: State, seat: number, value: unknown): boolean {
  if (state.isOver || seat !== state.current || typeof value !== 'object' || value === null) return false;
  const move = value as Record<string, unknown>;
  if (move.turn !== state.turn) return false;
  if (move.draw === true) {
    draw(state, 'draw');
    return true;
  }
  const hand = state.hands[seat]!;
  const card = hand.find((held) => held === move.play);
  if (!card || !fits(card, state)) return false;
  const suit = isWild(card) ? SUITS.find((named) => named === move.suit) : suitOf(card);
  if (!suit) return false;
  hand.splice(hand.indexOf(card), 1);
  [state.top, state.suit, state.last] = [card, suit, { seat, did: 'play' }];
  return true;
}

function draw(state: State, did: 'draw' | 'wait'): void {
  state.hands[state.current]!.push(state.stock.pop()!);
  state.last = { seat: state.current, did };
}

/** The smallest hands win the deal. */
function endDeal(state: State, goal: number, random: Random): void {
  const seats = seatsOf(state.hands);
  const fewest = Math.min(...seats.map((seat) => state.hands[seat]!.length));
  for (const seat of seats) {
    if (state.hands[seat]!.length > fewest) continue;
    state.last = { seat, did: 'win' };
    if (++state.wins[seat]! >= goal) state.isOver = true;
  }
  if (!state.isOver) Object.assign(state, deal(state.hands.map(Boolean), random));
}

function endTurn(state: State, { tick, options, dt, random }: Required<Step<unknown, Options>>): void {
  if (state.stock.length === 0 || state.hands[state.current]?.length === 0) endDeal(state, options.goal, random);
  const seats = seatsOf(state.hands);
  state.current = seats.find((seat) => seat > state.current) ?? seats[0]!;
  state.deadline = tick + turnTicks(options, dt);
  state.turn++;
}

function dropLeavers(state: State, step: Required<Step<unknown, Options>>): void {
  for (const seat of seatsOf(state.hands)) {
    if (step.presence[seat] !== 'left') continue;
    state.hands[seat] = null;
    state.last = { seat, did: 'leave' };
  }
  state.isOver ||= seatsOf(state.hands).length < 2;
  if (!state.isOver && !state.hands[state.current]) endTurn(state, step);
}

/** It names each field that it shows. A copy of the state with parts left out would leak the next field that is added. */
function viewOf(state: State, seat: number | null): View {
  const { hands, stock, top, suit, turn, current, deadline, last, wins, isOver } = state;
  const hand = seat === null ? null : (hands[seat] ?? null);
  const handSizes = hands.map((held) => held && held.length);
  return { hand, handSizes, stockSize: stock.length, top, suit, turn, current, deadline, last, wins, isOver };
}

export const cards = defineGame({
  name: 'cards',
  version: '1',
  defaultOptions: DEFAULTS,

  init({ players, options, dt, random }): State {
    const dealt = deal(players.map(Boolean), random);
    const seats = seatsOf(dealt.hands);
    return {
      ...dealt,
      turn: 1,
      current: seats[random.below(seats.length)] ?? 0,
      deadline: turnTicks(options, dt),
      last: null,
      wins: players.map(() => 0),
      isOver: seats.length < 2,
    };
  },

  step(state, step) {
    // Most ticks find nothing to do here, which keeps a waiting table cheap.
    if (state.hands.some((hand, seat) => hand && step.presence[seat] === 'left')) dropLeavers(state, step);
    for (const { seat, value } of step.actions) if (tryMove(state, seat, value)) endTurn(state, step);
    if (state.isOver || step.tick < state.deadline) return;
    draw(state, 'wait');
    endTurn(state, step);
  },

  playerView: viewOf,

  result({ hands, wins, isOver }) {
    if (!isOver) return null;
    const seats = seatsOf(hands);
    const most = Math.max(...seats.map((seat) => wins[seat]!));
    return {
      scores: hands.map((hand, seat) => hand && wins[seat]!),
      winners: seats.filter((seat) => wins[seat] === most),
    };
  },
});
