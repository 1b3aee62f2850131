import type { Ending } from 'tickseal/match';
import { colorOf, displayName, nameOf } from '../arena/arena.js';
import { isBot } from '../room/bots.js';
import { asSentence, byId, setRows, setShown, setText } from '../page/dom.js';
import type { Play, Player } from '../room/player.js';
import { waitingFor } from './lobby.js';

/** `closed` needs its sentence only where the game had no result. */
const OUTCOMES: Record<Ending['outcome'], string> = {
  closed: 'The match was ended before its time was up.',
  left: 'You left the match.',
  dropped: 'You were away for too long, and the others play on without you.',
  'sealer-lost': 'The player or server that kept the match’s log is gone, and nobody could take over.',
  forged: 'Whoever kept the match’s log falsified it, so your browser refused to sign.',
  over: 'The match ended while this page was cut off.',
  replaced: 'Another tab has taken your seat.',
};

/** The card that lies over the field after a match. */
export function renderEnding(player: Player, play: Play): void {
  const { ending, result, report } = play;
  setText('verdict', verdict(play));
  const link = byId<HTMLAnchorElement>('replay-link');
  setShown('replay-link', report?.status === 'sent');
  if (report?.status === 'sent') link.setAttribute('href', new URL(report.upload.url).pathname);
  else link.removeAttribute('href');
  if (!ending) return;

  setText('headline', headline(play));
  setText('outcome', ending.outcome === 'closed' && result ? '' : OUTCOMES[ending.outcome]);
  renderStandings(player, play);
  setText('rematch-status', rematchStatus(player));
  byId('rematch').toggleAttribute('disabled', player.isInRoom && (player.wantsToPlay || player.isPlaying));
}

function headline({ match, result }: Play): string {
  if (!result) return 'No result';
  const [winner, ...others] = result.winners;
  if (winner === undefined || others.length > 0) return 'A draw';
  return winner === match.seat ? 'You win!' : `${nameOf(match, winner)} wins`;
}

function renderStandings({ wins }: Player, { match, result }: Play): void {
  const standings = [...(result?.scores ?? []).entries()].sort(([, a], [, b]) => b - a);
  const rows = standings.map(([seat, score]) => {
    const won = wins.get(match.header.body.seats[seat]?.key) ?? 0;
    const note = won === 0 ? '' : `★ ${won} ${won === 1 ? 'win' : 'wins'}`;
    return {
      color: colorOf(seat).css,
      className: seat === match.seat ? 'mine' : '',
      cells: { name: nameOf(match, seat), note, value: `${score}` },
    };
  });
  setRows('standings', rows);
}

function verdict({ match, ending, report }: Play): string {
  switch (report?.status) {
    case undefined:
      return '';
    case 'sending':
      return match.header.body.rules.mode === 'mesh' && ending?.outcome === 'closed'
        ? 'Sending the replay to the server…'
        : 'Waiting for the replay…';
    case 'sent':
      return `The server's verdict: ${report.upload.verdict}.`;
    case 'failed':
      return `There is no replay on the server. ${asSentence(report.error)}`;
  }
}

function rematchStatus(player: Player): string {
  if (!player.isInRoom) return '';
  if (player.wantsToPlay) return waitingFor(player);
  const [eager, ...more] = player.room.state.players.filter((member) => member.ready && !isBot(member));
  if (!eager) return '';
  return more.length > 0
    ? `${more.length + 1} players want another round.`
    : `${displayName(eager.name, eager.seat)} wants another round.`;
}
