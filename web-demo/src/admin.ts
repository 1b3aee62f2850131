// The operator's page: signs in, and keeps the board up to date.

import { get, type Overview, WrongToken } from './admin/api.js';
import { showBoard } from './admin/board.js';
import { showGames } from './admin/games.js';
import { LadderList } from './admin/ladders.js';
import { ReplayList } from './admin/replays.js';
import { byId, clearProblem, setShown, showProblem } from './page/dom.js';
import { forgetToken, isSignedIn, signIn, signOut } from './page/operator.js';

const REFRESH_MS = 2000;

const replays = new ReplayList(run);
const ladders = new LadderList(run);
let timer: number | undefined;
let isStale = false;

function showSignedIn(isIn: boolean): void {
  setShown('sign-in', !isIn);
  setShown('board', isIn);
  setShown('session', isIn);
  if (!isIn) byId('token').focus();
}

function run(action: Promise<unknown>): void {
  clearProblem();
  action.catch(report);
}

function report(error: unknown): void {
  showProblem(error);
  if (!(error instanceof WrongToken)) return;
  forgetToken();
  showSignedIn(false);
}

async function update(): Promise<void> {
  const overview = await get<Overview>('/v1/admin');
  // First, since the graphs need their size.
  showSignedIn(true);
  showBoard(overview);
  if (overview.replays) replays.showTotals(overview.replays);
  await Promise.all([replays.refresh(), ladders.refresh(overview.queued), showGames()]);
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
  if (isSignedIn()) timer = setTimeout(() => void keepUpdating(), REFRESH_MS);
}

byId('sign-in').onsubmit = (event) => {
  event.preventDefault();
  signIn(byId('token'));
  void keepUpdating();
};
byId('sign-out').onclick = signOut;

if (isSignedIn()) void keepUpdating();
else showSignedIn(false);
