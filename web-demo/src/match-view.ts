import type { Ending, Match } from 'tickseal/match';
import { colorOf, find, Kind, type Result, TICKS_PER_SECOND } from './arena.js';
import { byId, displayName, playerRow, setText } from './dom.js';
import { route } from './lobby-view.js';
import type { Play, Player } from './player.js';

/** Seals this many ticks late mean that the sealer is not being heard. */
const STALLED_TICKS = 90;

/** Everything round the canvas. */
export function renderMatch(player: Player, play: Play): void {
  const { match, ending } = play;
  const confirmed = match.confirmedView();
  const presence = match.presence();
  const rows = match.header.body.seats.map((_, seat) => {
    const note = presence[seat] === 'present' ? route(player, seat) : (presence[seat] ?? '');
    return playerRow(colorOf(seat), nameOf(match, seat), ending && seat !== match.seat ? '' : note, `${find(confirmed, Kind.goal, seat)?.value ?? 0}`);
  });
  byId('scores').replaceChildren(...rows);

  const seconds = Math.ceil((find(ending ? confirmed : match.view(), Kind.field)?.value ?? 0) / TICKS_PER_SECOND);
  setText('clock', `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, '0')}`);
  setText('banner', ending ? headline(match, ending) : banner(match, seconds));
  const { confirmed: sealed, rollbacks } = match.statistics();
  setText('statistics', `${sealed} ticks sealed, ${rollbacks} rollbacks`);

  byId('help').hidden = ending !== undefined;
  byId('ending').hidden = ending === undefined;
  renderEnding(player, play);
}

function renderEnding(player: Player, { upload, ending }: Play): void {
  const link = byId<HTMLAnchorElement>('replay-link');
  link.hidden = upload === undefined;
  if (upload) link.href = new URL(upload.url).pathname;
  else link.removeAttribute('href');
  const hasReplay = ending && ending.outcome !== 'left' && ending.outcome !== 'dropped';
  setText('verdict', upload ? `The server's verdict: ${upload.verdict}.` : hasReplay ? 'Sending the replay to the server…' : '');
  byId('rematch').hidden = !player.isInRoom;
}

function nameOf(match: Match, seat: number): string {
  return displayName(match.header.body.seats[seat]?.name, seat);
}

function banner(match: Match, secondsLeft: number): string {
  if (match.time < 0) return `${Math.ceil(-match.time / 1000)}`;
  const lag = (match.time / 1000) * TICKS_PER_SECOND - match.statistics().confirmed;
  return lag > STALLED_TICKS && secondsLeft > 0 ? `Waiting for ${nameOf(match, match.header.body.sealer)}…` : '';
}

function headline(match: Match, { outcome, result }: Ending): string {
  const sealer = nameOf(match, match.header.body.sealer);
  if (outcome === 'left') return 'You left the match.';
  if (outcome === 'dropped') return 'You were away for too long.';
  if (outcome === 'forged') return `${sealer}'s browser falsified the match.`;
  if (result === null) return `${sealer} kept the match's log, and is gone.`;
  const { winners } = JSON.parse(result) as Result;
  const [winner] = winners;
  if (winner === undefined || winners.length > 1) return 'A draw.';
  return winner === match.seat ? 'You win!' : `${nameOf(match, winner)} wins.`;
}
