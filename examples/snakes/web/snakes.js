// Plays snakes. The address may set ?room=CODE&players=N&mode=M&ticks=T.

import { play } from '/v1/sdk/play.js';

const Kind = { board: 0, nest: 1, segment: 2, apple: 3 };
const TURNS = { ArrowUp: 1, ArrowRight: 2, ArrowDown: 3, ArrowLeft: 4 };
const COLORS = ['skyblue', 'salmon', 'lightgreen', 'violet'];
const NAMES = ['blue', 'red', 'green', 'violet'];
const CELL_PX = 40;

const query = new URLSearchParams(location.search);
const canvas = document.querySelector('canvas');
const context = canvas.getContext('2d');

/**
 * Turns wait in line, one for each tick, so that two quick presses both count.
 * @type {number[]}
 */
const turns = [];
const steer = (/** @type {number} */ turn) => turns.length < 2 && turns.push(turn);
document.onkeydown = (event) => {
  if (!(event.key in TURNS)) return;
  event.preventDefault();
  if (!event.repeat) steer(TURNS[event.key]);
};
canvas.onpointerdown = ({ offsetX, offsetY }) => {
  const [x, y] = [offsetX / canvas.clientWidth - 0.5, offsetY / canvas.clientHeight - 0.5];
  steer(
    Math.abs(x) > Math.abs(y) ? (x > 0 ? TURNS.ArrowRight : TURNS.ArrowLeft) : y > 0 ? TURNS.ArrowDown : TURNS.ArrowUp,
  );
};

const module = (await (await fetch('module.txt')).text()).trim();
const session = play({
  game: { name: 'snakes', version: module.slice(0, 12), module },
  code: query.get('room') ?? 'snakes',
  room: { size: Number(query.get('players') ?? 2) },
  rules: { mode: query.get('mode') ?? 'mesh', options: query.get('ticks') ?? '', tickMicros: 100_000 },
  command: () => new Uint8Array(turns.splice(0, 1)),
});

function draw(bodies) {
  context.reset();
  context.scale(CELL_PX, CELL_PX);
  Object.assign(context, { font: 'bold 1.6px system-ui', textAlign: 'center', textBaseline: 'middle' });
  for (const { kind, seat, x, y, halfWidth: half, value } of bodies) {
    if (kind === Kind.board) continue;
    context.fillStyle = kind === Kind.apple ? 'gold' : COLORS[seat];
    context.globalAlpha = kind === Kind.nest ? 0.15 : 1;
    context.beginPath();
    context.roundRect(x - half, y - half, 2 * half, 2 * half, kind === Kind.apple ? half : 0.2);
    context.fill();
    context.globalAlpha = 0.7;
    if (kind === Kind.nest) context.fillText(value, x, y);
  }
}

function outcome({ winners }, seat) {
  if (!session.isWatching && !winners.includes(seat)) return 'You lose';
  if (winners.length !== 1) return 'A draw';
  return session.isWatching ? `The ${NAMES[winners[0]]} snake wins` : 'You win';
}

function news(bodies) {
  const { status, match, ending, upload, isWatching } = session;
  const who = isWatching ? 'You are watching' : `You are ${NAMES[match?.seat]}`;
  const ticksLeft = bodies.find(({ kind }) => kind === Kind.board)?.value ?? 0;
  if (status.phase === 'countdown') return `${who}. Start in ${status.text}`;
  if (status.phase === 'playing') return `${who}. ${Math.ceil(ticksLeft / 10)} s left`;
  if (status.phase !== 'ended') return status.text;
  const headline =
    ending.outcome === 'closed' && ending.parsedResult ? outcome(ending.parsedResult, match.seat) : status.text;
  return `${headline}. ${upload ? `The replay is ${upload.verdict}.` : ''}`;
}

const [statusLine, again, replay] = ['status', 'again', 'replay'].map((id) => document.getElementById(id));
again.onclick = () => session.again();

requestAnimationFrame(function paint() {
  const bodies = session.match?.view() ?? [];
  draw(bodies);
  // A screen reader would repeat text that is set again.
  const text = news(bodies);
  if (statusLine.textContent !== text) statusLine.textContent = text;
  again.hidden = session.status.phase !== 'ended' || session.isWatching;
  Object.assign(replay, { href: session.upload?.url ?? '', hidden: !session.upload });
  requestAnimationFrame(paint);
});
