// Who won. A result is any text, but by convention it is JSON with the lists `scores` and `winners`.

import { inputAt } from 'tickseal/verify';
import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import { colorOf, displayName } from '../arena/arena.js';
import { byId } from '../page/dom.js';
import { isArena } from './game-file.js';
import { firstTaken } from './marks.js';

export interface Standings {
  /** By seat. */
  scores: unknown[];
  /** The seats in first place. Null if the result does not say. */
  winners: number[] | null;
  isDraw: boolean;
}

export function standingsOf(log: FullLog, result: string | null): Standings {
  const { scores, winners: named } = parse(result);
  const seats = seatsPlayed(log);
  const winners =
    Array.isArray(named) && named.every((seat) => typeof seat === 'number' && seat in log.names)
      ? seats.filter((seat) => named.includes(seat))
      : null;
  // In another game than the arena, several winners may be a team. It is a draw only if they beat nobody.
  const beatNobody = seats.every((seat) => winners?.includes(seat) || inputAt(log, seat, log.ticks) === 'left');
  const isDraw =
    winners !== null &&
    seats.length > 1 &&
    (winners.length === 0 || (winners.length > 1 && (beatNobody || isArena(log.module))));
  return { scores: Array.isArray(scores) ? scores : [], winners, isDraw };
}

/** Those that anybody has had. */
function seatsPlayed(log: FullLog): number[] {
  return [...log.names.keys()].filter((seat) => firstTaken(log, seat) < Infinity);
}

function parse(result: string | null): Record<string, unknown> {
  try {
    return { ...(JSON.parse(result ?? '') as Record<string, unknown>) };
  } catch {
    return {};
  }
}

/** What a seat's row says of its place. */
export function placeOf({ winners, isDraw }: Standings, seat: number): string {
  if (!winners?.includes(seat)) return '';
  return isDraw ? 'draw' : 'winner';
}

/** Such as "Ada wins, 3 to 1". */
export function showOutcome(log: FullLog, standings: Standings): void {
  byId('outcome').replaceChildren(...describe(log, standings));
}

function describe(log: FullLog, { scores, winners, isDraw }: Standings): (string | Node)[] {
  if (winners === null) return [];
  if (winners.length === 0) return [isDraw ? 'A draw' : 'Nobody wins'];
  const names = winners.flatMap((seat, index) => {
    const name = Object.assign(document.createElement('bdi'), { textContent: displayName(log.names[seat], seat) });
    name.style.color = colorOf(seat).css;
    return [index === 0 ? '' : index === winners.length - 1 ? ' and ' : ', ', name];
  });
  const seats = seatsPlayed(log);
  const [first, second] = (winners[0] === seats[0] ? seats : seats.toReversed()).map((seat) => scores[seat]);
  const isDuel =
    seats.length === 2 && scores.length === log.names.length && typeof first === 'number' && typeof second === 'number';
  // A score that did not decide the match, as when the leader has left, would only confuse.
  const score = isDuel && (isDraw ? first === second : first > second) ? `, ${first} to ${second}` : '';
  if (!isDraw) return [...names, `${winners.length === 1 ? ' wins' : ' win'}${score}`];
  return winners.length === seats.length ? [`A draw${score}`] : ['A draw between ', ...names];
}
