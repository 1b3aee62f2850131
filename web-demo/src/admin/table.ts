// Fills a table from text and elements, never from markup.

import { byId } from '../page/dom.js';

export type Cell = string | HTMLElement;

const shown = new Map<string, string>();

/** Leaves the table alone while `items` are the same, so that selections and focus stay. */
export function setTable<Item>(id: string, items: Item[], cells: (item: Item) => Cell[]): void {
  const json = JSON.stringify(items);
  if (shown.get(id) === json) return;
  shown.set(id, json);
  const body = byId<HTMLTableSectionElement>(id);
  body.replaceChildren();
  for (const item of items) {
    const row = body.insertRow();
    for (const cell of cells(item)) row.insertCell().append(typeof cell === 'string' ? text(cell) : cell);
  }
}

/** Isolated, so that a name written from right to left turns nothing around it. */
function text(textContent: string): HTMLElement {
  return Object.assign(document.createElement('bdi'), { textContent, title: textContent });
}
