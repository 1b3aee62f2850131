// Who won. A result is any text, but by convention it is JSON with the lists `scores` and `winners`.

import { inputAt, type ReplayLog } from 'tickseal/verify';
import { colorOf, displayName, MODULE } from '../arena/arena.js';
import { byId } from '../page/dom.js';

export interface Standings {
  /** By seat. */
  scores: unknown[];
  /** The seats in first place. Null if the result does not say. */
  winners: number[] | null;
  isDraw: boolean;
}

export function standingsOf(log: ReplayLog, result: string | null): Standings {
  const { scores, winners: named } = parse(result);
  const seats = [...log.names.keys()];
  const winners =
    Array.isArray(named) && named.every((seat) => seats.includes(seat as number))
      ? seats.filter((seat) => named.includes(seat))
      : null;
  // In another game than the arena, several winners may be a team. It is a draw only if they beat nobody.
  const beatNobody = seats.every((seat) => winners?.includes(seat) || inputAt(log, seat, log.ticks) === 'left');
  const isDraw =
    winners !== null &&
    seats.length > 1 &&
    (winners.length === 0 || (winners.length > 1 && (beatNobody || log.module === MODULE)));
  return { scores: Array.isArray(scores) ? scores : [], winners, isDraw };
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
export function showOutcome(log: ReplayLog, standings: Standings): void {
  byId('outcome').replaceChildren(...describe(log, standings));
}

function describe(log: ReplayLog, { scores, winners, isDraw }: Standings): (string | Node)[] {
  if (winners === null) return [];
  if (winners.length === 0) return [isDraw ? 'A draw' : 'Nobody wins'];
  const names = winners.flatMap((seat, index) => {
    const name = Object.assign(document.createElement('bdi'), { textContent: displayName(log.names[seat], seat) });
    name.style.color = colorOf(seat).css;
    return [index === 0 ? '' : index === winners.length - 1 ? ' and ' : ', ', name];
  });
  const [first, second] = winners[0] === 0 ? scores : scores.toReversed();
  const isDuel =
    log.names.length === 2 && scores.length === 2 && typeof first === 'number' && typeof second === 'number';
  // A score that did not decide the match, as when the leader has left, would only confuse.
  const score = isDuel && (isDraw ? first === second : first > second) ? `, ${first} to ${second}` : '';
  if (!isDraw) return [...names, `${winners.length === 1 ? ' wins' : ' win'}${score}`];
  return winners.length === log.names.length ? [`A draw${score}`] : ['A draw between ', ...names];
}
