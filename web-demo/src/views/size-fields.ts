// A room's size and the fewest players with whom it starts, as the first screen and the host's lobby ask for them.

function fieldsOf(form: HTMLFormElement): HTMLSelectElement[] {
  return ['players', 'min'].map((name) => form.elements.namedItem(name) as HTMLSelectElement);
}

/** Leaves unchanged fields alone, so that a list stays open. */
export function setSizeFields(form: HTMLFormElement, players: number, minPlayers: number): void {
  const [size, min] = fieldsOf(form) as [HTMLSelectElement, HTMLSelectElement];
  if (size.value !== `${players}`) size.value = `${players}`;
  if (min.length !== players) {
    const fewer = Array.from({ length: players - 1 }, (_, index) => new Option(`${index + 1} or more`, `${index + 1}`));
    min.replaceChildren(new Option('Everybody', ''), ...fewer);
  }
  const value = minPlayers < players ? `${minPlayers}` : '';
  if (min.value !== value) min.value = value;
}

export function readSizeFields(form: HTMLFormElement): { players: number; minPlayers: number } {
  const [players = 0, min] = fieldsOf(form).map(({ value }) => Number(value));
  return { players, minPlayers: Math.min(min || players, players) };
}
