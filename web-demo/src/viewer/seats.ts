// The players, and what each of them did round the current tick.

import { inputAt, type ReplayLog } from 'tickseal/verify';
import { colorOf, displayName, Key, MODULE } from '../arena/arena.js';
import { byId, setRows } from '../page/dom.js';
import { isAbsence, type InputRun, summaryOf } from './marks.js';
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

export function showPlayers(log: ReplayLog, marks: InputRun[], report: Report | null, standings: Standings): void {
  const rows = log.names.map((name, seat) => {
    const player = report?.players?.[seat];
    // A stranger's header may claim any login.
    const login = player?.authenticated && isIssuedHere(report) ? `logged in as ${player.user}` : '';
    const note = [`seat ${seat}`, summaryOf(marks, seat), login].filter(Boolean).join(' · ');
    const [score, place] = [standings.scores[seat], placeOf(standings, seat)];
    return {
      color: colorOf(seat).css,
      className: place,
      cells: { name: displayName(name, seat), place, note, value: typeof score === 'number' ? `${score}` : '' },
    };
  });
  setRows('players', rows);
}

export function showCommands(log: ReplayLog, now: number): void {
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
      const input = inputAt(log, seat, tick);
      return hasInputs ? cell('td', describe(log, input), isAbsence(input) ? input : '') : cell('td', '');
    });
    return row([cell('th', hasInputs || tick === 0 ? `${tick}` : ''), ...inputs], tick === now ? 'now' : '');
  });
  byId('commands').replaceChildren(row([cell('th', 'tick'), ...heads]), ...rows);
}

function describe(log: ReplayLog, input: string): string {
  if (input === '') return '·';
  if (log.module !== MODULE || input.length !== 2) return input;
  const keys = ARENA_KEYS.filter(([bit]) => parseInt(input, 16) & bit).map(([, sign]) => sign);
  return `${input} ${keys.join('')}`;
}
