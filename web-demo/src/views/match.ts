import type { Match, Statistics } from 'tickseal/match';
import { colorOf, nameOf, scoreOf, secondsOf } from '../arena/arena.js';
import { byId, setRows, setShown, setText } from '../page/dom.js';
import type { Play, Player } from '../room/player.js';
import { renderEnding } from './ending.js';
import { renderNetwork } from './network.js';

const GO_MS = 700;
const URGENT_SECONDS = 10;

/** Everything round the canvas. */
export function renderMatch(player: Player, play: Play): void {
  const { match, ending, result } = play;
  const statistics = match.statistics();
  renderScores(play);

  const length = secondsOf(match.header.body.rules);
  const seconds = result ? 0 : Math.max(0, Math.min(length, Math.ceil(length - match.time / 1000)));
  if (!ending || result) setText('clock', `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, '0')}`);
  byId('clock').classList.toggle('urgent', !ending && seconds <= URGENT_SECONDS);

  const [count, sentence] = ending ? ['', ''] : banner(match, statistics, seconds);
  setText('count', count);
  setText('banner', sentence);
  setShown('help', !ending);
  setShown('touch', !ending);
  setShown('ending', ending !== undefined);
  renderEnding(player, play);
  renderNetwork(match, statistics);
}

function renderScores({ match, result }: Play): void {
  const confirmed = match.confirmedView();
  const presence = match.presence();
  const rows = match.header.body.seats.map((_, seat) => {
    const absence = presence[seat] === 'present' ? undefined : presence[seat];
    const isMine = seat === match.seat;
    const score = result?.scores[seat] ?? scoreOf(confirmed, seat);
    return {
      color: colorOf(seat).css,
      className: absence ? 'absent' : isMine ? 'mine' : '',
      cells: { name: nameOf(match, seat), note: absence ?? (isMine ? 'you' : ''), value: `${score}` },
    };
  });
  setRows('scores', rows);
}

/** What lies over the field: a large word, and a sentence. */
function banner(
  match: Match,
  { isCatchingUp, isStalled, sealer, confirmed, links }: Statistics,
  secondsLeft: number,
): [string, string] {
  if (match.time < 0)
    return [`${Math.ceil(-match.time / 1000)}`, `Push the balls into the ${colorOf(match.seat).name} goal`];
  if (isStalled) {
    if (confirmed === 0 && links.every(({ route }) => route === 'down')) return ['', 'Connecting to the match…'];
    if (sealer === 'server') return ['', 'The server does not answer. Trying again…'];
    if (sealer === match.seat) return ['', 'Nobody else can be reached. Trying again…'];
    return [
      '',
      `${nameOf(match, sealer)} keeps the match’s log and does not answer. Waiting for them, or for somebody to take over…`,
    ];
  }
  if (isCatchingUp) return ['', 'Catching up with the match…'];
  return [secondsLeft === 0 ? 'Time!' : match.time < GO_MS ? 'Go!' : '', ''];
}
