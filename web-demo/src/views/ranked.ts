// The first screen's ladder: its standings, and the way into its queue.

import { secondsOf } from '../arena/arena.js';
import {
  fetchRank,
  fetchStandings,
  formatRating,
  type Ladder,
  type LadderStanding,
  nameInStandings,
} from '../ladders.js';
import { byId, type Row, setRows, setShown, setText } from '../page/dom.js';
import { arenaLadders, device } from '../room/ranked.js';

const REFRESH_MS = 10_000;
const MAX_ROWS = 10;

/** Shows nothing on a server without such ladders. Calls `enter` with the name of the one that the visitor picks. */
export async function offerRanked(enter: (ladder: string) => void): Promise<void> {
  const ladders = await arenaLadders().catch(() => []);
  const [first] = ladders;
  if (!first) return;
  const choice = byId<HTMLSelectElement>('ladder');
  const chosen = (): Ladder => ladders[choice.selectedIndex] ?? first;
  const refresh = (): void => {
    if (document.hidden || byId('home').hidden) return;
    setText('ladder-terms', termsOf(chosen()));
    showStandings(chosen(), chosen).catch(() => setText('ladder-note', 'The standings cannot be read now.'));
  };
  choice.replaceChildren(...ladders.map(({ name }) => new Option(name)));
  choice.onchange = refresh;
  byId('ranked').onclick = () => enter(chosen().name);
  setShown('ladder', ladders.length > 1);
  setShown('ladders', true);
  refresh();
  setInterval(refresh, REFRESH_MS);
}

function termsOf({ size, rules }: Ladder): string {
  return `${size} players · ${secondsOf(rules)} seconds`;
}

async function showStandings(ladder: Ladder, chosen: () => Ladder): Promise<void> {
  const { user } = device();
  const [standings, own] = await Promise.all([fetchStandings(ladder.name, MAX_ROWS), fetchRank(ladder.name, user)]);
  if (ladder !== chosen()) return;
  const row = (standing: LadderStanding): Row => ({
    color: null,
    className: standing.user === user ? 'mine' : '',
    cells: {
      rank: `${standing.rank}`,
      name: nameInStandings(standing),
      note: `${standing.matches} ${standing.matches === 1 ? 'match' : 'matches'}`,
      value: formatRating(ladder, standing.rating),
    },
  });
  const rows = standings.map(row);
  if (own && !standings.some((standing) => standing.user === user)) rows.push(row(own));
  setRows('ladder-standings', rows);
  setText('ladder-note', rows.length === 0 ? 'Nobody is on this ladder yet.' : '');
}
