import { play } from 'tickseal/play';
import type { Rules } from 'tickseal/rooms';
import { command } from './controls.js';
import { Kind, shooter, SIZE, teamOf } from './game.js';

const COLORS = ['#38bdf8', '#fb6476'];
const query = new URLSearchParams(location.search);
const watches = query.has('watch');
const byId = (id: string): HTMLElement => document.getElementById(id)!;
const nameOf = (name: string | undefined, seat: number): string => name || `Player ${seat + 1}`;
const nameField = document.querySelector('input')!;
nameField.value = query.get('name') ?? sessionStorage.getItem('name') ?? '';
/** The address is the invitation, so the name outlasts a reload elsewhere. */
const keptName = (): string => (sessionStorage.name = nameField.value);

const session = play({
  game: shooter,
  command,
  ...(query.has('room') ? { code: query.get('room')! } : { create: true }),
  room: { size: 6, minSize: 2, joinInProgress: true },
  rules: { mode: (query.get('mode') ?? 'mesh') as Rules['mode'], options: { goal: Number(query.get('goal')) || 10 } },
  name: keptName(),
  watch: watches || 'auto',
  autoReady: 'never',
});
const complain = ({ message }: Error): string => (byId('problem').textContent = message);
session.on('error', complain);
session.on('match', () => byId('problem').replaceChildren());

const teams = [byId('blue'), byId('red')];
teams.forEach((button, team) => {
  button.style.background = COLORS[team]!;
  button.onclick = () => void session.room?.setPlayer({ metadata: { team } }).catch(complain);
});
nameField.onchange = () => void session.room?.setPlayer({ name: keptName() }).catch(complain);
byId('ready').onclick = () => session.ready();
byId('start').onclick = () => void session.start();
byId('sit').onclick = () => void session.takeSeat();
byId('leave').onclick = () => void session.leave().then(() => location.assign(location.pathname));

session.on('change', () => {
  const { status, room, isWatching } = session;
  const address = room && `?room=${encodeURIComponent(room.state.code)}${isWatching && watches ? '&watch=1' : ''}`;
  if (address && address !== location.search) history.replaceState(null, '', address);
  byId('news').className = status.phase;
  byId('news').textContent = status.text || (isWatching ? 'You are watching' : '');
  byId('lobby').hidden = !room || session.isPlaying;
  byId('leave').hidden = !session.isPlaying;
  byId('teams').inert = isWatching;
  byId('ready').hidden = isWatching || session.isReady;
  byId('start').hidden = !session.canStart;
  byId('sit').hidden = !session.canTakeSeat;
  teams.forEach((button, team) => {
    const players = room?.state.players.filter((player) => teamOf(player, player.seat) === team) ?? [];
    const lines = players.map(
      ({ name, seat, ready, tally }) => `${ready ? '✓ ' : ''}${nameOf(name, seat)} ${'★'.repeat(tally?.wins ?? 0)}`,
    );
    button.textContent = [team ? 'Join red' : 'Join blue', ...lines].join('\n');
  });
  const last = room?.state.results?.find(({ round }) => round === room.state.round?.number);
  const score = last?.result ? (JSON.parse(last.result) as { teams: number[] }).teams : undefined;
  byId('score').textContent = score ? `Blue ${score.join(' : ')} Red` : '';
  Object.assign(byId('replay'), {
    href: last ? `/replays/${last.replay}` : '',
    text: last ? `Replay: ${last.verdict}` : '',
  });
});

const context = document.querySelector('canvas')!.getContext('2d')!;
const scale = context.canvas.width / SIZE;
requestAnimationFrame(function draw() {
  requestAnimationFrame(draw);
  const { match } = session;
  context.reset();
  Object.assign(context, { textAlign: 'center', textBaseline: 'middle', lineWidth: 10, strokeStyle: 'white' });
  for (const body of match?.view() ?? []) {
    const { kind, seat, angle, value } = body;
    const [x, y, radius] = [body.x * scale, body.y * scale, body.halfWidth * scale];
    const team = (body.data as { team: number } | undefined)?.team;
    context.fillStyle = COLORS[team ?? -1] ?? (kind === Kind.floor ? '#151e3b' : '#6677a3');
    context.font = `bold ${seat === null ? 60 : 32}px system-ui`;
    context.beginPath();
    if (kind === Kind.floor) context.rect(0, 0, 2 * radius, 2 * radius);
    else context.arc(x, y, radius, 0, 2 * Math.PI);
    context.fill();
    if (kind === Kind.score || kind === Kind.clock) context.fillText(`${value}`, x, y);
    if (seat === null) continue;
    context.stroke(new Path2D(`M${x} ${y} l${1.4 * radius * Math.cos(angle)} ${1.4 * radius * Math.sin(angle)}`));
    context.fillText(`${seat === match?.seat ? 'You' : nameOf(match?.players[seat]?.name, seat)}`, x, y - 2 * radius);
    context.fillText('♥'.repeat(value), x, y + 2 * radius);
  }
});
