import { colorOf, displayName } from '../arena/arena.js';
import { asSentence, byId, type Row, setRows, setShown, setText } from '../page/dom.js';
import { isMatchOn } from '../room/session.js';
import type { Visit } from '../room/visit.js';
import { setSizeFields } from './size-fields.js';

/** How this page reaches another player, in a word or two. */
export const ROUTES = {
  direct: 'direct',
  relayed: 'relayed',
  server: 'via server',
  connecting: 'connecting',
  down: 'down',
};

export function renderLobby(visit: Visit): void {
  const { session, room, request } = visit;
  const { size, players, host } = room.state;
  const isOn = isMatchOn(room.state);
  const isRanked = request.ladder !== null;
  setText('lobby-title', isRanked ? 'Ranked' : request.isQuick ? 'Quick match' : 'Lobby');
  const terms = [request.mode, `${request.seconds} seconds`, ...(request.joinInProgress ? ['drop in'] : [])];
  setText('lobby-terms', terms.join(' · '));
  setRows(
    'seats',
    Array.from({ length: size }, (_, seat) => seatRow(visit, seat)),
  );
  const canArrange = !room.isWatching && !isOn && !request.isQuick && !isRanked;
  setShown('host-settings', canArrange && host === room.seat);
  setSizeFields(byId('host-settings'), size, request.minPlayers);
  setShown('add-bot', canArrange && players.length < size);
  setShown('start', session.canStart && !request.isQuick && !isRanked);
  setShown('take-seat-lobby', visit.canAskForSeat);
  setShown('ready', !room.isWatching && !(isRanked && session.isReady));
  setText('ready', session.isReady ? 'Not ready' : isOn && request.joinInProgress ? 'Join the match' : 'Ready');
  byId('ready').classList.toggle('primary', !session.isReady);
  setText('lobby-status', waitingFor(visit));
}

function seatRow({ room, session, request }: Visit, seat: number): Row {
  const member = room.state.players.find((candidate) => candidate.seat === seat);
  if (!member)
    return { color: null, className: 'absent', cells: { name: request.ladder === null ? 'Free seat' : 'On the way…' } };
  const route = room.isWatching ? '' : ROUTES[session.routeTo(seat)];
  const note = seat === room.seat ? 'you' : member.connected ? route : 'offline';
  return {
    color: colorOf(seat).css,
    cells: { name: displayName(member.name, seat), note, value: member.ready ? 'Ready' : '' },
  };
}

/** What keeps the next round from starting: the session's own words, unless the demo has advice to add. */
export function waitingFor({ session, room, request }: Visit): string {
  const { players, size, minSize = size } = room.state;
  const { phase, text } = session.status;
  if (phase === 'connecting') return 'The connection to the server is lost. Trying again…';
  if (room.isWatching || session.isPlaying || isMatchOn(room.state)) return asSentence(text);
  if (request.ladder !== null) return asSentence(text);
  if (request.isQuick && players.length < size) return 'Looking for players. Bots take the seats that stay free.';
  const lacking = minSize - players.length;
  if (lacking > 0)
    return `Waiting for ${lacking} more ${lacking === 1 ? 'player' : 'players'}. Send the link, or add a bot.`;
  const slow = players.filter(({ seat, ready }) => seat !== room.seat && !ready);
  if (!session.isReady || slow.length === 0 || slow.some(({ connected }) => !connected)) return asSentence(text);
  const names = new Intl.ListFormat('en').format(slow.map(({ name, seat }) => displayName(name, seat)));
  return `Waiting for ${names} to be ready.`;
}
