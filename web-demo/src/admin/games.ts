// The games that the server has.

import { setText } from '../page/dom.js';
import { get } from './api.js';
import { type Cell, setTable } from './table.js';
import { bytes, counted, dateAndTime } from './units.js';

interface Game {
  name: string;
  module: string;
  bundle?: string;
  size: number;
  /** Null if it is built in. */
  addedMs: number | null;
}

export async function showGames(): Promise<void> {
  const { games } = await get<{ games: Game[] }>('/v1/games');
  setText('games-note', counted(games.length, 'game'));
  setTable('games', games, cells);
}

function cells({ name, module, bundle, size, addedMs }: Game): Cell[] {
  const link = Object.assign(document.createElement('a'), {
    href: `/v1/games/${encodeURIComponent(module)}`,
    textContent: bundle ? module : module.slice(0, 12),
    title: module,
  });
  return [name, bundle ? 'bundle' : 'module', link, bytes(size), addedMs === null ? 'built in' : dateAndTime(addedMs)];
}
