// The arena page: goes where its URL asks, or offers the first screen.

import { byId, clearProblem, showProblem } from './page/dom.js';
import { watchStartButton } from './input/gamepad.js';
import { homeLink, readRequest, type Request } from './room/link.js';
import { findLadder } from './room/ranked.js';
import { setUpSound } from './audio/sound.js';
import { storedName } from './page/storage.js';
import { wireHome } from './views/home.js';
import { listLiveMatches } from './views/live-matches.js';
import { proceed, showScreen } from './views/screen.js';
import { enterRoom } from './room-page.js';

function enter(request: Request): void {
  clearProblem();
  showScreen('entering');
  if (request.ladder === null) return enterRoom(request);
  findLadder(request.ladder).then(
    (ladder) => enterRoom(request, ladder),
    (error: unknown) => {
      showScreen('home');
      showProblem(error);
    },
  );
}

/** Space scrolls the other screens. */
function isProceedKey({ key, target, defaultPrevented }: KeyboardEvent): boolean {
  const isSpace = key === ' ' && document.body.dataset.screen === 'match';
  return (key === 'Enter' || isSpace) && target === document.body && !defaultPrevented;
}

const name = byId<HTMLInputElement>('name');
name.value = storedName.read();
name.addEventListener('input', () => storedName.write(name.value.trim()));

setUpSound();
watchStartButton(proceed);
addEventListener('keydown', (event) => isProceedKey(event) && proceed());
// A page that the Back button restores has lost its connections.
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());

let params = new URLSearchParams(location.search);
let request: Request | undefined;
try {
  request = readRequest(params);
} catch (error) {
  showProblem(error);
  // Of a link with a mistake, only the wish to hide one's address is kept.
  params = new URLSearchParams([...params].filter(([name]) => name === 'relay'));
}
byId('home-link').setAttribute('href', homeLink(readRequest(params)));
wireHome(params, enter);
if (request && (request.code !== null || request.ladder !== null || request.isQuick)) enter(request);
else showScreen('home');
listLiveMatches();
