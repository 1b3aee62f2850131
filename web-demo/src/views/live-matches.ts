// The first screen's list of public matches.

import { Room, type RoomListing } from 'tickseal/rooms';
import { GAME, MODES } from '../arena/arena.js';
import { byId, setShown } from '../page/dom.js';

/** Each look counts against the address's limit on entering rooms. */
const REFRESH_MS = 10_000;
const MAX_ROWS = 5;

/** Keeps the list fresh for as long as it is in sight. */
export function listLiveMatches(): void {
  let shown = '';
  const refresh = async (): Promise<void> => {
    if (document.hidden || byId('home').hidden) return;
    // A server that cannot be asked has nothing to watch, and says why when the visitor wants to play.
    const listings = (await Room.list({ ...GAME, live: true }).catch(() => [])).slice(0, MAX_ROWS);
    if (JSON.stringify(listings) === shown) return;
    shown = JSON.stringify(listings);
    byId('live-matches').replaceChildren(...listings.map(createRow));
    setShown('live', listings.length > 0);
  };
  void refresh();
  setInterval(() => void refresh(), REFRESH_MS);
}

function createRow({ code, players, size, metadata }: RoomListing): HTMLLIElement {
  const cell = (className: string, textContent: string): HTMLElement =>
    Object.assign(document.createElement('span'), { className, textContent });
  const mode = MODES.find((known) => known === (metadata as { mode?: unknown } | null)?.mode);
  const link = Object.assign(document.createElement('a'), { className: 'button', textContent: 'Watch' });
  // A watcher may take a seat later, and then needs the relay if it is asked for by now.
  const aim = (): void => {
    const relay = byId<HTMLInputElement>('relay').checked ? '&relay=1' : '';
    link.href = `/?room=${encodeURIComponent(code)}&watch=1${relay}`;
  };
  link.onclick = link.onauxclick = link.oncontextmenu = aim;
  aim();
  const row = document.createElement('li');
  row.append(cell('name', `${players} of ${size} players`), cell('note', mode ?? ''), link);
  return row;
}
