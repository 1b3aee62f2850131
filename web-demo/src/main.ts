// The arena page: goes where its URL asks, or offers the first screen.

import { byId, clearProblem, showProblem } from './page/dom.js';
import { watchStartButton } from './input/gamepad.js';
import { readRequest, type Request } from './room/link.js';
import { setUpSound } from './audio/sound.js';
import { storedName } from './page/storage.js';
import { wireHome } from './views/home.js';
import { proceed, showScreen } from './views/screen.js';
import { enterRoom } from './room-page.js';

function enter(request: Request): void {
  clearProblem();
  showScreen('entering');
  enterRoom(request).catch(fail);
}

function fail(error: unknown): void {
  showScreen('home');
  showProblem(error);
}

const name = byId<HTMLInputElement>('name');
name.value = storedName.read();
name.addEventListener('input', () => storedName.write(name.value.trim()));

setUpSound();
wireHome(enter);
watchStartButton(proceed);
addEventListener('keydown', ({ key, target }) => key === 'Enter' && target === document.body && proceed());
// A page that the Back button restores has lost its connections.
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());

try {
  const request = readRequest(new URLSearchParams(location.search));
  if (request.code === null && !request.isQuick) showScreen('home');
  else enter(request);
} catch (error) {
  fail(error);
}
