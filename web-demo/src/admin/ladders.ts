// The ladders, and the standings of the one that is chosen.

import {
  fetchLadders,
  fetchStandings,
  formatRating,
  type Ladder,
  ladderPath,
  type LadderStanding,
  nameInStandings,
} from '../ladders.js';
import { setShown, setText } from '../page/dom.js';
import { type Overview, request } from './api.js';
import { type Cell, setTable } from './table.js';
import { counted, number } from './units.js';

const MAX_STANDINGS = 100;

export class LadderList {
  #chosen?: string;
  #queued: Overview['queued'] = {};
  readonly #run: (action: Promise<unknown>) => void;

  /** `run` reports on what a click has started. */
  constructor(run: (action: Promise<unknown>) => void) {
    this.#run = run;
  }

  async refresh(queued = this.#queued): Promise<void> {
    this.#queued = queued;
    const ladders = await fetchLadders();
    setText(
      'ladders-note',
      ladders.length > 0 ? counted(ladders.length, 'ladder') : 'None. Define them with --ladders.',
    );
    const rows = ladders.map((ladder) => ({ ...ladder, queued: queued[ladder.name] ?? 0 }));
    setTable('ladders', rows, (row) => this.#ladderCells(row));
    const ladder = ladders.find(({ name }) => name === this.#chosen) ?? ladders[0];
    setShown('standings-card', ladder !== undefined);
    if (!ladder) return;
    this.#chosen = ladder.name;
    const standings = await fetchStandings(ladder.name, MAX_STANDINGS);
    // Another ladder may have been chosen meanwhile.
    if (ladder.name !== this.#chosen) return;
    setText('standings-note', `${ladder.name}${ladder.size === 1 ? ', today' : ''}`);
    // The ladder is part of each row, so that equal standings of two ladders do not share buttons.
    const ranked = standings.map((standing) => ({ ...standing, ladder: ladder.name }));
    setTable('standings', ranked, (standing) => this.#standingCells(ladder, standing));
  }

  #ladderCells({ name, game, rules, size, devices, players, entries, queued }: Ladder & { queued: number }): Cell[] {
    const history = Object.assign(document.createElement('a'), {
      href: `${ladderPath(name)}/history?order=newest`,
      textContent: number(entries),
    });
    const show = button('Standings', `Standings of ${name}`, () => {
      this.#chosen = name;
      this.#run(this.refresh());
    });
    const logins = devices ? 'devices too' : 'users';
    return [name, `${game}, ${rules.mode}`, `${size}`, logins, number(players), history, number(queued), show];
  }

  #standingCells(ladder: Ladder, standing: LadderStanding): Cell[] {
    const name = nameInStandings(standing);
    const strike = button('Strike out', `Strike out ${name}`, () => {
      const reason = prompt(`Why is ${name} struck out of ${ladder.name}? Everybody can read this, and it is final.`);
      if (reason) this.#run(this.#strike(ladder, standing.user, reason));
    });
    const rating = formatRating(ladder, standing.rating);
    return [`${standing.rank}`, name, standing.user, rating, number(standing.matches), strike];
  }

  async #strike({ name }: Ladder, user: string, reason: string): Promise<void> {
    await request(`${ladderPath(name)}/strikes`, 'POST', { user, reason });
    await this.refresh();
  }
}

function button(textContent: string, ariaLabel: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(document.createElement('button'), { textContent, ariaLabel, onclick });
}
