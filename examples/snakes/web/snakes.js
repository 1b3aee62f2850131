// Plays snakes. The address may set ?room=CODE&players=N&mode=M&ticks=T.

import { GameModule, Match } from '/v1/sdk/match.js';
import { Mesh } from '/v1/sdk/mesh.js';
import { Room } from '/v1/sdk/rooms.js';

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

/** @param {string | Error} news */
function say(news) {
  document.querySelector('#status').textContent = news.message ?? news;
}

/** @param {Match} match */
function draw(match) {
  context.reset();
  context.scale(CELL_PX, CELL_PX);
  Object.assign(context, { font: 'bold 1.6px system-ui', textAlign: 'center', textBaseline: 'middle' });
  for (const { kind, seat, x, y, halfWidth: half, value } of match.view()) {
    if (kind === Kind.board) {
      const time = match.time < 0 ? `Start in ${Math.ceil(-match.time / 1000)}` : `${Math.ceil(value / 10)} s left`;
      say(`You are ${NAMES[match.seat]}. ${time}`);
      continue;
    }
    context.fillStyle = kind === Kind.apple ? 'gold' : COLORS[seat];
    context.globalAlpha = kind === Kind.nest ? 0.15 : 1;
    context.beginPath();
    context.roundRect(x - half, y - half, 2 * half, 2 * half, kind === Kind.apple ? half : 0.2);
    context.fill();
    context.globalAlpha = 0.7;
    if (kind === Kind.nest) context.fillText(value, x, y);
  }
}

/** @param {Match} match */
async function follow(match) {
  let frame = requestAnimationFrame(function paint() {
    draw(match);
    frame = requestAnimationFrame(paint);
  });
  const { result } = await match.ended.finally(() => cancelAnimationFrame(frame));
  const winners = result === null ? null : JSON.parse(result).winners;
  const outcome = !winners
    ? 'The match broke off'
    : !winners.includes(match.seat)
      ? 'You lose'
      : winners.length > 1
        ? 'A draw'
        : 'You win';
  say(`${outcome}.`);
  const { url, verdict } = await match.report();
  say(`${outcome}. The replay is ${verdict}. Reload to play again.`);
  Object.assign(document.querySelector('#replay'), { href: url, hidden: false });
}

async function main() {
  const module = (await (await fetch('module.txt')).text()).trim();
  const rules = {
    mode: query.get('mode') ?? 'mesh',
    module,
    options: query.get('ticks') ?? '',
    tickMicros: 100_000,
    deadlineMs: 400,
  };
  const size = Number(query.get('players') ?? 2);
  const room = await Room.join({
    game: 'snakes',
    version: module.slice(0, 12),
    code: query.get('room') ?? 'snakes',
    room: { size, rules },
  });
  const [mesh, game] = await Promise.all([Mesh.connect(room), GameModule.load(room.server, module)]);
  const command = () => new Uint8Array(turns.splice(0, 1));
  const play = (round) => Match.start(room, round, { game, mesh, command }).then(follow).catch(say);

  const interrupted = Match.interruptedRound(room);
  if (interrupted) return play(interrupted);
  room.on('round', play);
  say(`Waiting until ${room.state.size} players have opened this page…`);
  await room.ready();
}

main().catch(say);
