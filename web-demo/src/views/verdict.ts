// The last lines of the ending card: what the server makes of the replay, and why.

import type { Session } from 'tickseal/play';
import type { Report } from 'tickseal/verify';
import { displayName } from '../arena/arena.js';
import { asSentence, byId, setShown, setText } from '../page/dom.js';
import type { Summary } from '../room/summary.js';

/** What the players of an unfinished `mesh` match told the server as they played. */
interface Lodged {
  message: string;
  players: { seat: number; status: string; player: { name: string } }[];
}

/** The replay whose reason is shown, or being fetched. */
let explained: string | undefined;

export function renderVerdict(session: Session, summary: Summary | undefined): void {
  const replay = summary?.replay;
  setText('verdict', replay ? `The server's verdict: ${replay.verdict}.` : progress(session));
  setShown('replay-link', replay !== undefined);
  if (replay) byId('replay-link').setAttribute('href', `/replays/${replay.id}`);
  else byId('replay-link').removeAttribute('href');

  const doubted = replay?.verdict === 'verified' ? undefined : replay?.id;
  if (doubted === explained) return;
  explained = doubted;
  setText('verdict-reason', '');
  if (doubted) void fetchReason(doubted).then((reason) => doubted === explained && setText('verdict-reason', reason));
}

function progress({ match, ending, uploadError }: Session): string {
  if (!match || !ending) return '';
  if (uploadError) return `There is no replay on the server. ${asSentence(uploadError)}`;
  const uploads = match.header.body.rules.mode === 'mesh' && match.seat >= 0 && ending.outcome === 'closed';
  return uploads ? 'Sending the replay to the server…' : 'Waiting for the replay…';
}

/** The verifier speaks of seats, which players know only by their names. */
async function fetchReason(id: string): Promise<string> {
  try {
    const response = await fetch(`/v1/replays/${id}`);
    if (!response.ok) throw new Error(response.statusText);
    const { message, seats = [], players, lodged } = (await response.json()) as Report & { lodged?: Lodged };
    const silent = lodged?.players.filter(({ status }) => status === 'silent') ?? [];
    const meant = [...seats.map((seat) => ({ seat, player: players[seat] })), ...silent];
    const names = new Set(meant.map(({ seat, player }) => `Seat ${seat} is ${displayName(player?.name, seat)}.`));
    return [message, lodged?.message, ...names].filter(Boolean).join(' ');
  } catch {
    return 'The replay’s page gives the reason.';
  }
}
