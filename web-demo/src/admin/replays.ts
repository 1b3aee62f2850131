// The list of replays, by verdict and by page.

import { byId, setShown, setText } from '../page/dom.js';
import { get, type Overview, request, WrongToken } from './api.js';
import { type Cell, setTable } from './table.js';
import { bytes, counted, dateAndTime, number } from './units.js';

interface Replay {
  id: string;
  verdict: string;
  message?: string;
  attestation?: string;
  ticks?: number;
  players?: { name: string }[];
  uploadedMs: number;
}

const PAGE_SIZE = 20;

export class ReplayList {
  #verdict = '';
  /** Where each page after the first starts, up to the one that is shown. */
  #trail: string[] = [];
  #next: string | null = null;
  /** The verdicts that have a button. The server does not list one whose last replay has gone. */
  readonly #zeros: Record<string, number> = {};
  readonly #run: (action: Promise<unknown>) => void;

  /** `run` reports on what a click has started. */
  constructor(run: (action: Promise<unknown>) => void) {
    this.#run = run;
    byId('older').onclick = () => this.#turn(this.#verdict, this.#next ? [...this.#trail, this.#next] : this.#trail);
    byId('newer').onclick = () => this.#turn(this.#verdict, this.#trail.slice(0, -1));
  }

  showTotals({ verdicts, bytes: stored, maxBytes }: NonNullable<Overview['replays']>): void {
    const total = Object.values(verdicts).reduce((sum, count) => sum + count, 0);
    setText('replays-note', `${counted(total, 'replay')}, ${bytes(stored)} of ${bytes(maxBytes)}`);
    for (const [verdict, count] of Object.entries({ ...this.#zeros, '': total, ...verdicts })) {
      this.#zeros[verdict] = 0;
      const { id } = this.#filterButton(verdict);
      setText(id, `${verdict || 'all'} ${number(count)}`);
      setShown(id, count > 0 || verdict === this.#verdict);
    }
  }

  async refresh(): Promise<void> {
    const query = this.#query();
    const { replays, next } = await get<{ replays: Replay[]; next: string | null }>(`/v1/replays?${query}`);
    // Another page may have been asked for meanwhile.
    if (query !== this.#query()) return;
    this.#next = next;
    setTable('replays', replays, (replay) => this.#cells(replay));
    byId<HTMLButtonElement>('newer').disabled = this.#trail.length === 0;
    byId<HTMLButtonElement>('older').disabled = !next;
    setShown('pages', this.#trail.length > 0 || Boolean(next));
    for (const button of byId('verdicts').querySelectorAll('button'))
      button.ariaPressed = `${button.dataset.verdict === this.#verdict}`;
  }

  #query(): string {
    const entries = Object.entries({ limit: `${PAGE_SIZE}`, verdict: this.#verdict, after: this.#trail.at(-1) ?? '' });
    return new URLSearchParams(entries.filter(([, value]) => value)).toString();
  }

  #turn(verdict: string, trail: string[]): void {
    [this.#verdict, this.#trail, this.#next] = [verdict, trail, null];
    this.#run(this.refresh());
  }

  async #delete(id: string, name: string): Promise<void> {
    await request(`/v1/replays/${id}`, 'DELETE').catch((cause: Error) => {
      throw cause instanceof WrongToken
        ? cause
        : new Error(`the replay ${name} could not be deleted: ${cause.message}`, { cause });
    });
    await this.refresh();
  }

  #filterButton(verdict: string): HTMLElement {
    const id = `verdict-${verdict}`;
    const known = document.getElementById(id);
    if (known) return known;
    const button = Object.assign(document.createElement('button'), { id, onclick: () => this.#turn(verdict, []) });
    button.dataset.verdict = verdict;
    return byId('verdicts').appendChild(button);
  }

  #cells({ id, verdict, message = '', attestation = '', players = [], ticks, uploadedMs }: Replay): Cell[] {
    const name = id.slice(0, 12);
    const link = Object.assign(document.createElement('a'), { href: `/replays/${id}`, textContent: name });
    const badge = Object.assign(document.createElement('b'), { textContent: verdict, title: message });
    badge.dataset.verdict = verdict;
    const remove = Object.assign(document.createElement('button'), {
      textContent: 'Delete',
      ariaLabel: `Delete ${name}`,
    });
    remove.onclick = () => {
      if (confirm(`Delete the replay ${name} for good?`)) this.#run(this.#delete(id, name));
    };
    const names = players.map((player, seat) => player.name || `seat ${seat}`).join(', ');
    const stored = dateAndTime(uploadedMs);
    return [link, badge, attestation, names, ticks === undefined ? '' : number(ticks), stored, remove];
  }
}
