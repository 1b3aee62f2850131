export const byId = (id: string): HTMLElement => document.getElementById(id)!;

/** Strings among `children` stay text, so a player's name is safe here. */
export function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export const nameOf = (player: { name: string } | null | undefined, seat: number): string =>
  player?.name || `Player ${seat + 1}`;
