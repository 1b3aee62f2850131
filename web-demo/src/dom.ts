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

/** A list's row for a player: a dot in the seat's colour, a name, and something on the right. */
export function playerRow(color: string | null, name: string, note: string, value = ''): HTMLLIElement {
  const part = (className: string, textContent: string): HTMLElement => Object.assign(document.createElement('bdi'), { className, textContent });
  const row = document.createElement('li');
  row.append(part('dot', ''), part('name', name), part('note', note), part('value', value));
  if (color === null) row.className = 'empty';
  else row.style.setProperty('--seat', color);
  return row;
}

export function displayName(name: string | undefined, seat: number): string {
  return name || `Player ${seat + 1}`;
}

/** Shows an error as a sentence, or with none, takes it away. */
export function showProblem(error?: unknown): void {
  const text = error instanceof Error ? error.message : error ? 'something went wrong' : '';
  setText('problem', text && `${text.charAt(0).toUpperCase()}${text.slice(1)}.`);
}
