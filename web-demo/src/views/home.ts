import { byId } from '../page/dom.js';
import { readRequest, type Request } from '../room/link.js';
import { offerRanked } from './ranked.js';
import { readSizeFields, setSizeFields } from './size-fields.js';

/**
 * Calls `enter` with what the visitor chooses on the first screen. The choices start out as the URL's `params`, which
 * must be valid.
 */
export function wireHome(params: URLSearchParams, enter: (request: Request) => void): void {
  const form = byId<HTMLFormElement>('create');
  const field = (name: string): HTMLInputElement => form.elements.namedItem(name) as HTMLInputElement;
  const asked = { ...readRequest(params), code: null, ladder: null, isQuick: false, isWatcher: false };
  const length = form.elements.namedItem('seconds') as HTMLSelectElement;
  if (![...length.options].some(({ value }) => value === `${asked.seconds}`))
    length.add(new Option(`${asked.seconds} seconds`, `${asked.seconds}`));
  length.value = `${asked.seconds}`;
  field('mode').value = asked.mode;
  field('late').checked = asked.joinInProgress;
  field('public').checked = asked.isPublic;
  field('relay').checked = asked.relayOnly;
  setSizeFields(form, asked.players, asked.minPlayers);

  const forAnyMatch = (): Pick<Request, 'mode' | 'relayOnly'> => ({
    mode: field('mode').value as Request['mode'],
    relayOnly: field('relay').checked,
  });
  // `min=2` means everybody in a room of two, and still two if the visitor then makes the room larger.
  let min = params.has('min') ? asked.minPlayers : Infinity;
  form.onchange = ({ target }) => {
    if (target === field('min')) min = Number(field('min').value) || Infinity;
    setSizeFields(form, readSizeFields(form).players, min);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    enter({
      ...asked,
      ...forAnyMatch(),
      ...readSizeFields(form),
      seconds: Number(length.value),
      joinInProgress: field('late').checked,
      isPublic: field('public').checked,
    });
  };
  void offerRanked((ladder) => enter({ ...asked, ...forAnyMatch(), ladder, joinInProgress: false, isPublic: false }));
  // Strangers meet only if they ask for the same room, so the fields for friends do not count.
  byId('quick').onclick = () => {
    const quick = readRequest(
      new URLSearchParams([['quick', '1'], ...[...params].filter(([name]) => name !== 'ladder')]),
    );
    enter({ ...quick, ...forAnyMatch(), code: null, isWatcher: false });
  };
}
