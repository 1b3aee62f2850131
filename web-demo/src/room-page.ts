// The page while in a room: wires its controls to a session, and shows the matching view.

import type { Match } from 'tickseal/match';
import type { Session } from 'tickseal/play';
import type { Room, TicksealError } from 'tickseal/rooms';
import { createBot } from './arena/bot.js';
import { playMatchSounds } from './audio/match-sounds.js';
import { gamepadKeys } from './input/gamepad.js';
import { watchKeyboard } from './input/keyboard.js';
import { watchTouch } from './input/touch.js';
import type { Ladder } from './ladders.js';
import { byId, clearProblem, setShown, setText, showProblem } from './page/dom.js';
import { storedName } from './page/storage.js';
import { holdsEverySeat } from './room/bot-keys.js';
import { homeLink, linkTo, type Request } from './room/link.js';
import { speedUpQuickMatch } from './room/quick-match.js';
import { playArena } from './room/session.js';
import { Visit } from './room/visit.js';
import { renderInvite, wireInvite } from './views/invite.js';
import { renderLobby } from './views/lobby.js';
import { renderMatch } from './views/match.js';
import { wireNetwork } from './views/network.js';
import { announceEvents, showNotice } from './views/notices.js';
import { showRatingChange } from './views/rating.js';
import { showScreen } from './views/screen.js';
import { readSizeFields } from './views/size-fields.js';

const SCOREBOARD_INTERVAL_MS = 100;
/** Leaving is signed, which takes a moment. A match that is cut off must not hold the visitor. */
const LEAVE_MS = 5000;

const keyboardKeys = watchKeyboard(() => !byId('match').hidden && !byId('touch').hidden);
const touchKeys = watchTouch();
let renderer: Promise<(match: Match) => void> | undefined;

/** `ladder` is the one that the request names, if it does. */
export function enterRoom(request: Request, ladder?: Ladder): void {
  const loading = (renderer ??= import('./scene/renderer.js').then(
    ({ createRenderer }) => createRenderer(byId('stage')),
    (cause: unknown) => Promise.reject(new Error('the arena could not be loaded: reload the page', { cause })),
  ));
  let resumes = true;
  const keys = request.isBot ? createBot() : () => keyboardKeys() | touchKeys() | gamepadKeys();
  const session = playArena(
    request,
    keys,
    {
      name: request.isBot ? 'Bot' : storedName.read(),
      watch: request.isWatcher || 'auto',
      autoReady: request.isBot || request.isQuick || ladder ? 'first' : 'never',
      loading,
      resume: (room) => (resumes = !hasLostMatch(room)),
    },
    ladder,
  );
  // A ladder's room is for its players alone.
  for (const id of ['invite-card', 'invite-toggle']) setShown(id, !ladder);
  if (ladder) followQueue(session, request, ladder);
  sendNewNames(session);
  session.on('room', (room) => {
    if (!resumes)
      showNotice(
        'The reload ended the last match: in mesh only the players hold the log, and all of them were in this page.',
      );
    stay(new Visit(session, room, { request, resumes, failed: showProblem }), request);
  });
  session.on('match', (match) => {
    present(match);
    void loading.then((show) => show(match));
  });
  session.on('error', (error) => report(session, error));
}

function followQueue(session: Session, request: Request, ladder: Ladder): void {
  history.replaceState(null, '', linkTo(request));
  byId('leave-queue').onclick = () => void session.leave().then(() => location.assign(homeLink(request)));
  session.on('change', () => {
    if (session.room || session.error) return;
    showScreen('queue');
    setText('queue-status', session.status.text);
  });
  // Otherwise a reload would put the visitor into the queue again.
  const forgetLink = (): void => history.replaceState(null, '', homeLink(request));
  session.on('error', () => session.error && forgetLink());
  session.on('ended', () => {
    forgetLink();
    if (session.match) void showRatingChange(ladder, session.match.header.body.match);
  });
}

/** A name that is typed while the page connects, is offline or watches waits until the room can take it. */
function sendNewNames(session: Session): void {
  const field = byId<HTMLInputElement>('name');
  let sent = field.value.trim();
  const send = (): void => {
    const [{ room }, name] = [session, field.value.trim()];
    if (name === sent || !room?.isOnline || room.isWatching) return;
    sent = name;
    room.setPlayer({ name }).catch(showProblem);
  };
  field.oninput = send;
  session.on('change', send);
}

function hasLostMatch(room: Room): boolean {
  return room.state.rules?.mode === 'mesh' && holdsEverySeat(room);
}

function report(session: Session, error: TicksealError): void {
  if (session.error) showScreen('home');
  // The ending card says why there is no replay.
  if (error === session.uploadError) return;
  if (error.code === 'ice-failed' && !session.error) {
    if (!session.isPlaying) showProblem(`${error.message}. The server passes the traffic on instead`);
  } else if (error.code === 'no-such-room' && session.room && !session.isWatching) {
    showProblem('the server has forgotten this room, as it does when it restarts');
  } else {
    showProblem(error);
  }
}

function present(match: Match): void {
  clearProblem();
  wireNetwork(match);
  announceEvents(match);
  playMatchSounds(match);
}

function stay(visit: Visit, asked: Request): void {
  const { session } = visit;
  // A link that names its room stays as it was typed, until it no longer says what the visitor does.
  let linked = asked;
  const timer = setInterval(() => session.isPlaying && render(visit), SCOREBOARD_INTERVAL_MS);
  session.on('change', () => {
    // A ladder's session goes on to another room if not everybody has come to this one.
    if (session.error || session.room !== visit.room) return clearInterval(timer);
    if (asked.ladder === null && (linked.code === null || linked.isWatcher === visit.wantsSeat))
      history.replaceState(null, '', linkTo((linked = visit.request)));
    render(visit);
  });
  wire(visit);
}

function render(visit: Visit): void {
  const { session, room, summary, request } = visit;
  const { players, size } = room.state;
  renderInvite(request);
  // A rematch waits on the last match's card, unless there are seats to fill.
  const needsLobby = session.isReady && !session.isPlaying && !room.isWatching && players.length < size;
  if ((session.match || summary) && !needsLobby) {
    showScreen('match');
    renderMatch(visit, summary);
  } else {
    showScreen('lobby');
    renderLobby(visit);
  }
}

function wire(visit: Visit): void {
  const { session, room, bots } = visit;
  const leaveFor = async (url: string): Promise<void> => {
    document.body.inert = true;
    setTimeout(() => location.assign(url), LEAVE_MS);
    await visit.leave();
    location.assign(url);
  };
  if (visit.request.isQuick) speedUpQuickMatch(visit, () => void leaveFor(linkTo({ ...visit.request, code: null })));

  const settings = byId<HTMLFormElement>('host-settings');
  settings.onchange = () => {
    const { players, minPlayers } = readSizeFields(settings);
    room.setRoom({ size: players, minSize: minPlayers }).catch((error: unknown) => {
      showProblem(error);
      render(visit);
    });
  };
  wireInvite();
  byId('home-link').setAttribute('href', homeLink(visit.request));
  byId('ready').onclick = () => session.ready(!session.isReady);
  byId('start').onclick = () => session.start();
  byId('add-bot').onclick = () => bots.add();
  // Only a page that was opened to play waits in line for a bot's seat.
  byId('take-seat').onclick = byId('take-seat-lobby').onclick = () =>
    session.canTakeSeat ? session.takeSeat() : leaveFor(linkTo({ ...visit.request, isWatcher: false }));
  byId('open-viewer').onclick = () => open(`/replays/${session.match?.header.body.match}`, '_blank', 'noopener');
  byId('leave-lobby').onclick = byId('leave-match').onclick = () => leaveFor(homeLink(visit.request));
  // The page's own link opens the room again, if it is gone.
  byId('rematch').onclick = () => {
    if (visit.request.ladder !== null) void leaveFor(linkTo(visit.request));
    else if (room.isClosed) location.reload();
    else session.ready();
  };
}
