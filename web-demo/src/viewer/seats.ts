// The players, and what each of them did round the current tick.

import { inputAt, type Occupancy } from 'tickseal/verify';
import type { FullLog } from '../../../sdk/src/verify/replay-log.js';
import { colorOf, displayName, Key } from '../arena/arena.js';
import { byId, type Row, setRows } from '../page/dom.js';
import { isArena } from './game-file.js';
import { firstTaken, isAbsence, type InputRun, summaryOf } from './marks.js';
import { isIssuedHere, type Report } from './report.js';
import { placeOf, type Standings } from './standings.js';

/** The table has this many ticks on each side of the current one. */
const REACH = 3;
const ARENA_KEYS = [
  [Key.up, '↑'],
  [Key.down, '↓'],
  [Key.left, '←'],
  [Key.right, '→'],
  [Key.dash, '»'],
] as const;

/** Everybody who has played, by seat and then by time. A seat that nobody has had is there as its number. */
function rosterOf({ names, occupants }: FullLog): (Occupancy | number)[] {
  return names.flatMap<Occupancy | number>((_, seat) => {
    const own = occupants.filter((occupant) => occupant.seat === seat);
    return own.length > 0 ? own : seat;
  });
}

export function showPlayers(log: FullLog, marks: InputRun[], report: Report | null, standings: Standings): void {
  const rows = rosterOf(log).map((occupant): Row => {
    if (typeof occupant === 'number') return { color: null, cells: { name: 'Nobody', note: `seat ${occupant}` } };
    const { seat, name, metadata } = occupant;
    const note = [`seat ${seat}`, summaryOf(marks, occupant), loginOf(occupant, report)].filter(Boolean).join(' · ');
    // A result is by seat, so it is that of the last who sat there.
    const isLast = occupant === log.occupants.findLast((other) => other.seat === seat);
    const [score, place] = isLast ? [standings.scores[seat], placeOf(standings, seat)] : [null, ''];
    return {
      color: colorOf(seat).css,
      className: place,
      cells: {
        name: displayName(name, seat),
        place,
        note,
        metadata: metadata === 'null' ? '' : metadata,
        value: typeof score === 'number' ? `${score}` : '',
      },
    };
  });
  setRows('players', rows);
}

function loginOf({ seat, joinedAt }: Occupancy, report: Report | null): string {
  const player = report?.participation
    ? report.participation.find((entry) => entry.seat === seat && entry.joinedAt === joinedAt)?.player
    : report?.players?.[seat];
  // A stranger's header may claim any login.
  return player?.authenticated && isIssuedHere(report) ? `logged in as ${player.user}` : '';
}

/** Dims the players who are not in their seats at this tick. */
export function showSeated(log: FullLog, now: number): void {
  rosterOf(log).forEach((occupant, index) => {
    const isSeated = typeof occupant !== 'number' && occupant.joinedAt <= now && now < (occupant.leftAt ?? Infinity);
    byId('players').children[index]?.classList.toggle('absent', !isSeated);
  });
}

export function showCommands(log: FullLog, now: number): void {
  const cell = (tag: 'th' | 'td', textContent: string, className = ''): HTMLElement =>
    Object.assign(document.createElement(tag), { textContent, className });
  const row = (cells: HTMLElement[], className = ''): HTMLElement => {
    const element = Object.assign(document.createElement('tr'), { className });
    element.append(...cells);
    return element;
  };
  const heads = log.names.map((_, seat) => {
    const head = cell('th', `seat ${seat}`);
    head.style.color = colorOf(seat).css;
    return head;
  });
  const rows = Array.from({ length: 2 * REACH + 1 }, (_, index) => {
    const tick = now + index - REACH;
    const hasInputs = tick >= 1 && tick <= log.ticks;
    const inputs = log.names.map((_, seat) => {
      const input = tick < firstTaken(log, seat) ? 'empty' : inputAt(log, seat, tick);
      return hasInputs ? cell('td', describe(log, input), isAbsence(input) ? input : '') : cell('td', '');
    });
    return row([cell('th', hasInputs || tick === 0 ? `${tick}` : ''), ...inputs], tick === now ? 'now' : '');
  });
  byId('commands').replaceChildren(row([cell('th', 'tick'), ...heads]), ...rows);
}

function describe(log: FullLog, input: string): string {
  if (input === '') return '·';
  if (!isArena(log.module) || input.length !== 2) return input;
  const keys = ARENA_KEYS.filter(([bit]) => parseInt(input, 16) & bit).map(([, sign]) => sign);
  return `${input} ${keys.join('')}`;
}
