import type { Match, Statistics } from 'tickseal/match';
import type { Phase } from 'tickseal/play';
import { colorOf, displayName, find, Kind, nameOf, type Result, secondsOf } from '../arena/arena.js';
import { byId, type Row, setRows, setShown, setText } from '../page/dom.js';
import { isBot } from '../room/bots.js';
import { isMatchOn } from '../room/session.js';
import type { Summary } from '../room/summary.js';
import type { Visit } from '../room/visit.js';
import { renderEnding } from './ending.js';
import { renderNetwork } from './network.js';

const GO_MS = 700;
const URGENT_SECONDS = 10;

/** Everything round the canvas. After a reload there may be a `summary`, and no match. */
export function renderMatch(visit: Visit, summary: Summary | undefined): void {
  const { match, status } = visit.session;
  const { isWatching } = visit.room;
  setShown('help', !summary && !isWatching);
  setShown('touch', !summary && !isWatching);
  setShown('network-toggle', match !== undefined && !isWatching);
  setShown('watching', isWatching);
  setShown('take-seat', visit.canAskForSeat);
  setText('watching-status', isWatching ? watcherStatus(visit) : '');
  setShown('open-viewer', match !== undefined && !summary);
  renderEnding(visit, summary);
  if (!match) return;

  const statistics = match.statistics();
  renderScores(match, summary?.result);
  const length = secondsOf(match.header.body.rules);
  const seconds = summary?.result ? 0 : Math.max(0, Math.min(length, Math.ceil(length - match.time / 1000)));
  if (!summary || summary.result) setText('clock', `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, '0')}`);
  byId('clock').classList.toggle('urgent', !summary && seconds <= URGENT_SECONDS);

  const [count, sentence] = summary ? ['', ''] : banner(match, status.phase, statistics, seconds);
  setText('count', count);
  setText('banner', sentence);
  renderNetwork(match, statistics);
}

function watcherStatus({ room: { state }, wantsSeat }: Visit): string {
  if (!wantsSeat) return 'You are watching.';
  const hasChance = state.players.length < state.size || state.players.some(isBot);
  if (!hasChance) return 'Every seat is taken. You watch, and get the next one that is free.';
  return isMatchOn(state) && !state.joinInProgress ? 'You watch this match, and play in the next.' : 'Getting a seat…';
}

function renderScores(match: Match, result: Result | undefined): void {
  const [confirmed, presence] = [match.confirmedView(), match.presence()];
  const rows = match.players.flatMap((player, seat): Row[] => {
    if (!player) {
      const isOpen = match.header.body.joinInProgress && !result;
      return isOpen ? [{ color: null, className: 'absent', cells: { name: 'Free seat' } }] : [];
    }
    const absence = presence[seat] === 'present' ? undefined : presence[seat];
    const isMine = seat === match.seat;
    // The goal of a player who has left is gone, and its score with it.
    const score = result?.scores[seat] ?? find(confirmed, Kind.goal, seat)?.value ?? (absence ? '' : 0);
    const cells = { name: displayName(player.name, seat), note: absence ?? (isMine ? 'you' : ''), value: `${score}` };
    return [{ color: colorOf(seat).css, className: absence ? 'absent' : isMine ? 'mine' : '', cells }];
  });
  setRows('scores', rows);
}

/** What lies over the field: a large word, and a sentence. */
function banner(match: Match, phase: Phase, statistics: Statistics, secondsLeft: number): [string, string] {
  switch (phase) {
    case 'countdown': {
      const advice = match.seat < 0 ? '' : `Push the balls into the ${colorOf(match.seat).name} goal`;
      return [`${Math.ceil(-match.time / 1000)}`, advice];
    }
    case 'stalled':
      return ['', whyStalled(match, statistics)];
    case 'catching-up':
      return ['', 'Catching up with the match…'];
    default:
      return [secondsLeft === 0 ? 'Time!' : match.time < GO_MS ? 'Go!' : '', ''];
  }
}

function whyStalled(match: Match, { sealer, confirmed, links }: Statistics): string {
  if (confirmed === 0 && links.every(({ route }) => route === 'down')) return 'Connecting to the match…';
  if (match.seat < 0) return 'Waiting for the match to go on…';
  if (sealer === 'server') return 'The server does not answer. Trying again…';
  if (sealer === match.seat) return 'Nobody else can be reached. Trying again…';
  return `${nameOf(match, sealer)} keeps the match’s log and does not answer. Waiting for them, or for somebody to take over…`;
}
