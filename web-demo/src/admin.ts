// The operator's page: signs in, and keeps the board up to date.

import { get, hasToken, type Overview, setToken, WrongToken } from './admin/api.js';
import { showBoard } from './admin/board.js';
import { ReplayList } from './admin/replays.js';
import { byId, clearProblem, setShown, showProblem } from './dom.js';

const REFRESH_MS = 2000;

const replays = new ReplayList((action) => void action.catch(report));
let timer: number | undefined;
let isStale = false;

function showSignedIn(isSignedIn: boolean): void {
  setShown('sign-in', !isSignedIn);
  setShown('board', isSignedIn);
  setShown('session', isSignedIn);
  if (!isSignedIn) byId('token').focus();
}

function report(error: unknown): void {
  showProblem(error);
  if (!(error instanceof WrongToken)) return;
  setToken(null);
  showSignedIn(false);
}

async function update(): Promise<void> {
  const overview = await get<Overview>('/v1/admin');
  // First, since the graphs need their size.
  showSignedIn(true);
  showBoard(overview);
  if (overview.replays) replays.showTotals(overview.replays);
  await replays.refresh();
}

async function keepUpdating(): Promise<void> {
  try {
    if (!document.hidden) await update();
    if (isStale) clearProblem();
    isStale = false;
  } catch (error) {
    isStale = true;
    report(error);
  }
  byId('board').classList.toggle('stale', isStale);
  clearTimeout(timer);
  if (hasToken()) timer = setTimeout(() => void keepUpdating(), REFRESH_MS);
}

byId('sign-in').onsubmit = (event) => {
  event.preventDefault();
  const input = byId<HTMLInputElement>('token');
  setToken(input.value.trim());
  input.value = '';
  void keepUpdating();
};
byId('sign-out').onclick = () => {
  setToken(null);
  location.reload();
};

if (hasToken()) void keepUpdating();
else showSignedIn(false);
