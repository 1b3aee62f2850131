// Builds the page from elements, never from markup, so that a player's text stays text.

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element as Element;
}

/** Leaves an unchanged text alone, so that it is not laid out or read aloud again. */
export function setText(id: string, text: string): void {
  const element = byId(id);
  if (element.textContent !== text) element.textContent = text;
}

export function setShown(id: string, isShown: boolean): void {
  byId(id).toggleAttribute('hidden', !isShown);
}

/** A row of a list of players. */
export interface Row {
  /** Of the dot before it. A free seat has none. */
  color: string | null;
  /** Each becomes an element of the class that its key names. */
  cells: Record<string, string>;
  className?: string;
}

const shownRows = new Map<string, string>();

/** Leaves an unchanged list alone. */
export function setRows(id: string, rows: Row[]): void {
  const json = JSON.stringify(rows);
  if (shownRows.get(id) === json) return;
  shownRows.set(id, json);
  byId(id).replaceChildren(...rows.map(createRow));
}

function createRow({ color, cells, className = '' }: Row): HTMLLIElement {
  const row = Object.assign(document.createElement('li'), { className });
  for (const [className, textContent] of Object.entries(cells))
    row.append(Object.assign(document.createElement('bdi'), { className, textContent }));
  if (color !== null) row.style.setProperty('--seat', color);
  return row;
}

/** A text, or an error's, with a capital and a full stop. */
export function asSentence(error: unknown): string {
  const text = typeof error === 'string' ? error : error instanceof Error ? error.message : 'something went wrong';
  return `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/([^.…])$/, '$1.')}`;
}

/** Shows an error as a sentence, until it is clicked or cleared. */
export function showProblem(error: unknown): void {
  setText('problem', asSentence(error));
  byId('problem').onclick = clearProblem;
}

export function clearProblem(): void {
  setText('problem', '');
}
