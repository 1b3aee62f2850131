import { colorOf } from './arena.js';
import { byId, displayName, playerRow, setText } from './dom.js';
import type { Player } from './player.js';

export function renderLobby(player: Player): void {
  const { state } = player.room;
  const rows = Array.from({ length: state.size }, (_, seat) => {
    const other = state.players.find((candidate) => candidate.seat === seat);
    if (!other) return playerRow(null, 'Free seat', '');
    return playerRow(colorOf(seat), displayName(other.name, seat), other.connected ? route(player, seat) : 'offline', other.ready ? 'Ready' : '');
  });
  byId('seats').replaceChildren(...rows);
  byId('add-bot').hidden = state.players.length === state.size || state.round !== null;
  setText('ready', player.wantsToPlay ? 'Not ready' : 'Ready');
  byId('ready').classList.toggle('primary', !player.wantsToPlay);
  setText('lobby-status', status(player));
}

/** How this page reaches a seat. */
export function route({ room, mesh, relayed }: Player, seat: number): string {
  if (seat === room.seat) return 'you';
  if (!mesh.seats.includes(seat)) return 'connecting';
  return relayed.has(seat) ? 'relayed' : 'direct';
}

function status({ room, mesh, wantsToPlay }: Player): string {
  const free = room.state.size - room.state.players.length;
  if (!room.isOnline) return 'The connection to the server is lost. Trying again…';
  if (room.state.round) return 'The next match starts when everybody has finished the last and is ready.';
  if (free > 0) return `Waiting for ${free} more ${free === 1 ? 'player' : 'players'}. Send the link, or add a bot.`;
  if (!mesh.isComplete) return 'Connecting to the other players…';
  return wantsToPlay ? 'The match starts when everybody is ready.' : 'Everybody is here.';
}
