// Draws a match from its `playerView`, and sends this player's moves.

import type { Match } from 'tickseal/match';
import { type Card, DECK, fits, isWild, rankOf, type Suit, suitOf, SUITS } from './cards.js';
import { byId, element, nameOf } from './dom.js';
import type { Move, View } from './game.js';

const SYMBOLS: Record<Suit, string> = { clubs: '♣', diamonds: '♦', spades: '♠', hearts: '♥' };
const DEEDS = { play: 'played', draw: 'drew a card', wait: 'ran out of time', leave: 'left', win: 'won the deal' };
const TITLE = document.title;

export class Table {
  /** The turn for which this page has sent a move. */
  #movedIn?: number;
  /** The eight for which the player is choosing a suit. */
  #eight?: Card;

  constructor(
    private readonly match: Match<unknown, unknown, View>,
    private readonly complain: (error: Error) => void,
  ) {
    match.on('playerView', () => {
      this.#eight = undefined;
      this.#draw();
    });
    const clock = setInterval(() => this.#drawClock(), 250);
    const stop = (): void => {
      clearInterval(clock);
      document.title = TITLE;
    };
    match.ended.then(stop, stop);
    this.#draw();
  }

  #send(move: Move): void {
    [this.#movedIn, this.#eight] = [move.turn, undefined];
    this.match.act(move).catch((error: Error) => {
      this.#movedIn = undefined;
      this.complain(error);
      this.#draw();
    });
    this.#draw();
  }

  #pick(card: Card, turn: number): void {
    if (!isWild(card)) return this.#send({ turn, play: card });
    this.#eight = this.#eight === card ? undefined : card;
    this.#draw();
  }

  #draw(): void {
    const { playerView: view, seat } = this.match;
    byId('table').hidden = !view;
    if (!view) return;
    const canMove = !view.isOver && view.current === seat && view.turn !== this.#movedIn;
    document.title = canMove ? `Your turn! ${TITLE}` : TITLE;
    byId('table').dataset.turn = `${view.turn}`;
    this.#drawPlayers(view);
    this.#drawPiles(view, canMove);
    this.#drawHand(view, canMove);
    this.#drawClock();
  }

  #drawPlayers({ handSizes, current, wins, last, top, isOver }: View): void {
    const { players, seat: own } = this.match;
    const name = (seat: number): string => (seat === own ? 'You' : nameOf(players[seat], seat));
    const rows = handSizes.flatMap((size, seat) => {
      if (size === null) return [];
      const backs = element('span', 'backs', ...Array.from({ length: size }, () => element('i', '')));
      const count = `${size} ${size === 1 ? 'card' : 'cards'}${wins[seat] ? ` · ${wins[seat]} ★` : ''}`;
      return element('li', seat === current && !isOver ? 'current' : '', element('b', '', name(seat)), backs, count);
    });
    byId('players').replaceChildren(...rows);
    const deed = last ? `${name(last.seat)} ${DEEDS[last.did]}${last.did === 'play' ? ` the ${top}` : ''}.` : '';
    const next = current === own ? 'Your turn.' : `${name(current)}’s turn.`;
    byId('news').textContent = isOver ? deed : `${deed} ${next}`;
  }

  #drawPiles({ stockSize, top, suit, turn }: View, canMove: boolean): void {
    const stock = element('button', 'card back', element('span', '', `Draw\n${stockSize}`));
    Object.assign(stock, { id: 'stock', disabled: !canMove, onclick: () => this.#send({ turn, draw: true }) });
    const pile = Object.assign(face('div', top), { id: 'top', role: 'img' });
    if (isWild(top)) pile.append(element('span', `named ${suit}`, SYMBOLS[suit]));
    pile.ariaLabel = `${top}, with ${suit} to follow`;
    byId('piles').replaceChildren(stock, pile);
  }

  #drawHand(view: View, canMove: boolean): void {
    const [{ hand, turn }, eight] = [view, this.#eight];
    const buttons = DECK.filter((card) => hand?.includes(card)).map((card) =>
      Object.assign(face('button', card), {
        disabled: !canMove || !fits(card, view),
        ariaPressed: isWild(card) ? `${card === eight}` : null,
        onclick: () => this.#pick(card, turn),
      }),
    );
    byId('hand').replaceChildren(...(hand ? buttons : ['You are watching. No hand is sent to this page.']));
    const choice = (play: Card, suit: Suit): HTMLElement =>
      Object.assign(element('button', suit, SYMBOLS[suit]), {
        ariaLabel: suit,
        onclick: () => this.#send({ turn, play, suit }),
      });
    byId('suits').replaceChildren(...(eight ? SUITS.map((suit) => choice(eight, suit)) : []));
  }

  #drawClock(): void {
    const { playerView: view, time, header } = this.match;
    if (!view) return;
    const msLeft = (view.deadline * header.body.rules.tickMicros) / 1000 - Math.max(0, time);
    const seconds = Math.max(0, Math.ceil(msLeft / 1000));
    const text = `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, '0')}`;
    byId('clock').textContent = view.isOver ? '' : text;
    byId('clock').classList.toggle('urgent', seconds <= 5);
  }
}

function face(tag: string, card: Card): HTMLElement {
  const [rank, suit] = [rankOf(card), suitOf(card)];
  const index = element('b', '', `${rank.length > 2 ? rank[0]!.toUpperCase() : rank}\n${SYMBOLS[suit]}`);
  return Object.assign(element(tag, `card ${suit}`, index, SYMBOLS[suit]), { ariaLabel: card });
}
