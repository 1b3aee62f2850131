// The page while in a room: wires its controls to a player, and shows the matching view.

import type { Match } from 'tickseal/match';
import { createBot } from './arena/bot.js';
import { Bots } from './room/bots.js';
import { byId, clearProblem, showProblem } from './page/dom.js';
import { gamepadKeys } from './input/gamepad.js';
import { watchKeyboard } from './input/keyboard.js';
import { watchTouch } from './input/touch.js';
import { inviteLink, linkTo, type Request } from './room/link.js';
import { Player } from './room/player.js';
import { speedUpQuickMatch } from './room/quick-match.js';
import { playMatchSounds } from './audio/match-sounds.js';
import { storedName } from './page/storage.js';
import { showInvite } from './views/invite.js';
import { renderLobby } from './views/lobby.js';
import { renderMatch } from './views/match.js';
import { wireNetwork } from './views/network.js';
import { announceTrouble, showNotice } from './views/notices.js';
import { showScreen } from './views/screen.js';

const SCOREBOARD_INTERVAL_MS = 100;
/** Leaving is signed, which takes a moment. A match that is cut off must not hold the visitor. */
const LEAVE_MS = 5000;

const keyboardKeys = watchKeyboard(() => !byId('match').hidden);
const touchKeys = watchTouch();

export async function enterRoom(request: Request): Promise<void> {
  const renderer = import('./scene/renderer.js').then(
    ({ createRenderer }) => createRenderer(byId('stage')),
    (cause: unknown) => Promise.reject(new Error('the arena could not be loaded: reload the page', { cause })),
  );
  const player = await Player.enter(request, {
    name: request.isBot ? 'Bot' : storedName.read(),
    loading: renderer,
    keys: request.isBot ? createBot() : () => keyboardKeys() | touchKeys() | gamepadKeys(),
    started: (match) => {
      present(match);
      void renderer.then((show) => show(match));
    },
    changed: render,
    failed: showProblem,
  });
  if (request.code === null) history.replaceState(null, '', linkTo(player.request));
  if (player.hasLostMatch)
    showNotice(
      'The reload ended the last match: in mesh only the players hold the log, and all of them were in this page.',
    );
  showInvite(inviteLink(player.request));
  wire(player);
  render(player);
  setInterval(() => player.isPlaying && render(player), SCOREBOARD_INTERVAL_MS);
}

function present(match: Match): void {
  clearProblem();
  wireNetwork(match);
  announceTrouble(match);
  playMatchSounds(match);
}

function render(player: Player): void {
  const { play, room, isInRoom, isPlaying, wantsToPlay } = player;
  // A rematch waits on the last match's card, unless there are seats to fill.
  const needsLobby = wantsToPlay && !isPlaying && room.state.players.length < room.state.size;
  if (play && !needsLobby) {
    showScreen('match');
    renderMatch(player, play);
  } else if (isInRoom) {
    showScreen('lobby');
    renderLobby(player);
  } else {
    showScreen('home');
  }
}

function wire(player: Player): void {
  const bots = new Bots(player, showProblem);
  const leaveFor = async (url: string): Promise<void> => {
    document.body.inert = true;
    setTimeout(() => location.assign(url), LEAVE_MS);
    // The bots go first, so that this player does not hand the sealing to one that is leaving too.
    await bots.leave();
    await player.leave().catch(showProblem);
    location.assign(url);
  };
  if (player.request.isQuick)
    speedUpQuickMatch(player, bots, () => void leaveFor(linkTo({ ...player.request, code: null })));

  const name = byId<HTMLInputElement>('name');
  name.oninput = () => player.room.isOnline && player.room.setPlayer({ name: name.value.trim() }).catch(showProblem);
  byId('ready').onclick = () => (player.wantsToPlay = !player.wantsToPlay);
  byId('add-bot').onclick = () => bots.add();
  byId('leave-lobby').onclick = byId('leave-match').onclick = () => leaveFor('/');
  // The page's own link opens the room again, if it is gone.
  byId('rematch').onclick = () => (player.isInRoom ? (player.wantsToPlay = true) : location.reload());
}
