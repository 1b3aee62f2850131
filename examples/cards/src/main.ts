import { play } from 'tickseal/play';
import { byId, element, nameOf } from './dom.js';
import { cards, DEFAULTS, MAX_PLAYERS } from './game.js';
import { rulesWith } from './rules.js';
import { Table } from './table.js';

const query = new URLSearchParams(location.search);
const turnSeconds = Number(query.get('turn')) || DEFAULTS.turnSeconds;
const goal = Number(query.get('goal')) || DEFAULTS.goal;
// The address becomes the invitation, so the name must outlast a reload elsewhere.
const name = query.get('name') ?? sessionStorage.getItem('name') ?? '';
sessionStorage.setItem('name', name);

const session = play({
  game: cards,
  // Every move is an action, so there is nothing to send at each tick.
  command: () => [],
  ...(query.has('room') ? { code: query.get('room')! } : { create: true }),
  room: { size: MAX_PLAYERS, minSize: 2, countdownMs: 1000 },
  rules: rulesWith({ turnSeconds, goal }),
  name,
  watch: query.has('watch') || 'auto',
  autoReady: 'never',
});
session.on('room', ({ state }) => {
  history.replaceState(null, '', `?room=${encodeURIComponent(state.code)}${query.has('watch') ? '&watch=1' : ''}`);
});
const complain = ({ message }: Error): string => (byId('problem').textContent = message);
session.on('error', complain);
session.on('match', (match) => {
  byId('problem').replaceChildren();
  new Table(match, complain);
});

// The host gets no Start button: a player who is not ready has added no share to the shuffle.
byId('ready').onclick = () => session.ready();
byId('sit').onclick = () => void session.takeSeat();
byId('leave').onclick = () => void session.leave().then(() => location.assign(location.pathname));

session.on('change', () => {
  const { status, room, match, ending, upload, isWatching, isPlaying } = session;
  const winners = ending?.parsedResult?.winners.map((seat) => nameOf(match?.players[seat], seat)) ?? [];
  const seats = (room?.state.players ?? []).map((player) =>
    element('li', player.ready ? 'ready' : '', `${nameOf(player, player.seat)} ${'★'.repeat(player.tally?.wins ?? 0)}`),
  );
  byId('status').textContent = status.text;
  byId('lobby').hidden = !room || isPlaying;
  byId('leave').hidden = byId('table').inert = !isPlaying;
  byId('heading').textContent = winners.length > 0 ? `${winners.join(' and ')} won` : 'Crazy eights';
  byId('seats').replaceChildren(...seats);
  byId('ready').hidden = isWatching || session.isReady;
  byId('sit').hidden = !session.canTakeSeat;
  Object.assign(byId('replay'), { href: upload?.url, text: upload ? `See every hand (${upload.verdict})` : '' });
});
