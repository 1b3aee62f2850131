// Whose view of the match is shown, and that view's JSON.

import type { ReplayLog } from 'tickseal/verify';
import { displayName } from '../arena/arena.js';
import { byId, setShown, setText } from '../page/dom.js';
import type { Viewpoint } from '../sandbox/messages.js';

const WATCHER = 'watcher';
/** The value of the choice that shows the whole picture, which a link leaves out. */
const ALL = '';

const choice = (): HTMLSelectElement => byId('viewpoint');

/** The text that the element was last made from. */
let shownJson: string | null = null;

export function chosenViewpoint(): Viewpoint {
  const { value } = choice();
  return value === ALL ? 'all' : value === WATCHER ? null : Number(value);
}

/** The choice as a link has it after its tick. */
export function viewpointQuery(): string {
  return choice().value === ALL ? '' : `&as=${choice().value}`;
}

/** Takes what a link has in `as`. Anything that the match lacks gives the whole picture. */
export function chooseViewpoint(value: string | null): void {
  choice().value = value ?? ALL;
  if (choice().selectedIndex < 0) choice().value = ALL;
}

/** Lists the seats by their last players, and keeps the choice. */
export function listViewpoints({ names, occupants = [] }: ReplayLog): void {
  const seats = [...names.keys()].filter((seat) => occupants.some((occupant) => occupant.seat === seat));
  const options = [
    new Option('Everything', ALL),
    new Option('A watcher', WATCHER),
    ...seats.map((seat) => new Option(`Seat ${seat}: ${displayName(names[seat], seat)}`, `${seat}`)),
  ];
  const [{ value }, texts] = [choice(), (list: HTMLOptionElement[]) => list.map(({ text }) => text).join('\n')];
  // A list that is open would close.
  if (texts(options) === texts([...choice().options])) return;
  choice().replaceChildren(...options);
  chooseViewpoint(value);
}

/** Without bodies to draw, the text takes the picture's place. */
export function showPlayerView(json: string | null, viewpoint: Viewpoint, hasBodies: boolean): void {
  setShown('player-view', json !== null);
  byId('picture').classList.toggle('text-only', json !== null && !hasBodies);
  setText('player-view-of', typeof viewpoint === 'number' ? `What seat ${viewpoint} sees` : 'What a watcher sees');
  if (json !== shownJson) setText('json', laidOut((shownJson = json) ?? ''));
}

/** A line for each field. Indenting every level could make a deeply nested view a thousand times as long. */
function laidOut(json: string): string {
  try {
    if (!json.startsWith('{"')) return json;
    const fields = Object.entries(JSON.parse(json) as object);
    return `{\n${fields.map(([key, value]) => `  ${JSON.stringify(key)}: ${JSON.stringify(value)}`).join(',\n')}\n}`;
  } catch {
    return json;
  }
}
