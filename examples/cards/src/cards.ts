export const SUITS = ['clubs', 'diamonds', 'spades', 'hearts'] as const;
const RANKS = ['2', '3', '4', '5', '6', '7', '8', '9', '10', 'jack', 'queen', 'king', 'ace'] as const;

export type Suit = (typeof SUITS)[number];
export type Rank = (typeof RANKS)[number];
export type Card = `${Rank} of ${Suit}`;

export const DECK: readonly Card[] = SUITS.flatMap((suit) => RANKS.map((rank): Card => `${rank} of ${suit}`));

export const rankOf = (card: Card): Rank => card.split(' of ')[0] as Rank;
export const suitOf = (card: Card): Suit => card.split(' of ')[1] as Suit;
export const isWild = (card: Card): boolean => rankOf(card) === '8';

/** `suit` is that of `top`, unless an eight has named another. */
export function fits(card: Card, { top, suit }: { top: Card; suit: Suit }): boolean {
  return isWild(card) || suitOf(card) === suit || rankOf(card) === rankOf(top);
}
