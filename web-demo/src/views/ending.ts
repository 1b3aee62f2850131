import { colorOf, displayName } from '../arena/arena.js';
import { asSentence, byId, setRows, setShown, setText } from '../page/dom.js';
import { isBot } from '../room/bots.js';
import type { Standing, Summary } from '../room/summary.js';
import type { Visit } from '../room/visit.js';
import { waitingFor } from './lobby.js';
import { renderVerdict } from './verdict.js';

/** The card that lies over the field after a match. */
export function renderEnding(visit: Visit, summary: Summary | undefined): void {
  const { session, room } = visit;
  const isNew = summary !== undefined && byId('ending').hidden;
  setShown('ending', summary !== undefined);
  renderVerdict(session, summary);
  if (!summary) return;

  setText('headline', headline(summary));
  const isPlain = !session.ending || (session.ending.outcome === 'closed' && summary.result);
  setText('outcome', !isPlain && session.status.phase === 'ended' ? asSentence(session.status.text) : '');
  setRows(
    'standings',
    summary.standings.map((standing) => ({
      color: colorOf(standing.seat).css,
      className: standing.hasLeft ? 'absent' : standing.isMine ? 'mine' : '',
      cells: { name: standing.name, note: noteOn(standing), value: `${standing.score}` },
    })),
  );
  setText('rematch-status', rematchStatus(visit));
  setShown('rematch', !room.isWatching);
  byId('rematch').toggleAttribute('disabled', !room.isClosed && (session.isReady || session.isPlaying));
  // Otherwise the space bar would press whichever button was clicked during the match.
  if (isNew) byId('rematch').focus({ preventScroll: true });
}

function headline({ result, standings }: Summary): string {
  if (!result) return 'No result';
  const [winner, ...others] = standings.filter(({ seat }) => result.winners.includes(seat));
  if (!winner) return 'Nobody wins';
  if (others.length > 0) return 'A draw';
  return winner.isMine ? 'You win!' : `${winner.name} wins`;
}

function noteOn({ hasLeft, wins }: Standing): string {
  if (hasLeft) return 'left';
  return wins === 0 ? '' : `★ ${wins} ${wins === 1 ? 'win' : 'wins'}`;
}

function rematchStatus(visit: Visit): string {
  const { session, room } = visit;
  if (room.isClosed || room.isWatching || visit.request.ladder !== null) return '';
  if (session.isReady) return waitingFor(visit);
  const [eager, ...more] = room.state.players.filter((member) => member.ready && !isBot(member));
  if (!eager) return '';
  return more.length > 0
    ? `${more.length + 1} players want another round.`
    : `${displayName(eager.name, eager.seat)} wants another round.`;
}
