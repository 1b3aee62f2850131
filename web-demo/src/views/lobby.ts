import { colorOf, displayName } from '../arena/arena.js';
import { byId, type Row, setRows, setShown, setText } from '../page/dom.js';
import type { Player } from '../room/player.js';

/** How this page reaches another player, in a word or two. */
export const ROUTES = {
  direct: 'direct',
  relayed: 'relayed',
  server: 'via server',
  connecting: 'connecting',
  down: 'down',
};

export function renderLobby(player: Player): void {
  const { room, request, wantsToPlay } = player;
  const { size, players, round } = room.state;
  setText('lobby-title', request.isQuick ? 'Quick match' : 'Lobby');
  setText('lobby-terms', `${request.mode} · ${request.seconds} seconds`);
  setRows(
    'seats',
    Array.from({ length: size }, (_, seat) => seatRow(player, seat)),
  );
  setShown('add-bot', players.length < size && round === null && !request.isQuick);
  setText('ready', wantsToPlay ? 'Not ready' : 'Ready');
  byId('ready').classList.toggle('primary', !wantsToPlay);
  setText('lobby-status', waitingFor(player));
}

function seatRow({ room, peers }: Player, seat: number): Row {
  const member = room.state.players.find((candidate) => candidate.seat === seat);
  if (!member) return { color: null, className: 'absent', cells: { name: 'Free seat' } };
  const note = seat === room.seat ? 'you' : !member.connected ? 'offline' : ROUTES[peers?.routeTo(seat) ?? 'server'];
  return {
    color: colorOf(seat).css,
    cells: { name: displayName(member.name, seat), note, value: member.ready ? 'Ready' : '' },
  };
}

/** What keeps the next round from starting. */
export function waitingFor({ room, request, peers, wantsToPlay, isLoaded, isPlaying }: Player): string {
  const { size, players, round } = room.state;
  const free = size - players.length;
  const others = players.filter(({ seat }) => seat !== room.seat);
  const list = (members: typeof players): string =>
    new Intl.ListFormat('en').format(members.map(({ name, seat }) => displayName(name, seat)));
  const [offline, slow] = [others.filter(({ connected }) => !connected), others.filter(({ ready }) => !ready)];

  if (isPlaying) return 'Taking your seat…';
  if (!room.isOnline) return 'The connection to the server is lost. Trying again…';
  if (offline.length > 0) return `Waiting for ${list(offline)} to come back. A seat is kept for a minute.`;
  if (free > 0 && round === null) {
    if (request.isQuick) return 'Looking for players. Bots take the seats that stay free.';
    return `Waiting for ${free} more ${free === 1 ? 'player' : 'players'}. Send the link, or add a bot.`;
  }
  if (!isLoaded) return 'Loading the game…';
  if (peers?.isSettled === false) return 'Connecting to the other players…';
  if (!wantsToPlay)
    return free > 0 ? 'Somebody has left. The free seats open when everybody is ready.' : 'Everybody is here.';
  return slow.length > 0 ? `Waiting for ${list(slow)} to be ready.` : 'Starting…';
}
