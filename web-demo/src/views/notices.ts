import type { Match } from 'tickseal/match';
import { colorOf, nameOf, TICKS_PER_SECOND } from '../arena/arena.js';
import { isFresh } from '../arena/effect-events.js';
import { setText, showProblem } from '../page/dom.js';

const NOTICE_MS = 8000;

let timer: ReturnType<typeof setTimeout> | undefined;

/** Shows a sentence for a few seconds. */
export function showNotice(sentence: string): void {
  setText('notice', sentence);
  clearTimeout(timer);
  timer = setTimeout(() => setText('notice', ''), NOTICE_MS);
}

/** Puts into words what a player would otherwise take for a glitch. */
export function announceEvents(match: Match): void {
  match.on('join', ({ seat, tick }) => {
    if (!isFresh(match, tick)) return;
    showNotice(
      seat === match.seat
        ? `You are in. Push the balls into the ${colorOf(seat).name} goal.`
        : `${nameOf(match, seat)} has joined.`,
    );
  });
  match.on('rewind', ({ from, to }) => {
    showNotice(
      `Somebody else now keeps the match’s log, and the last ${((from - to) / TICKS_PER_SECOND).toFixed(1)} seconds were taken back.`,
    );
  });
  match.on('warning', ({ message }) => showProblem(new Error(message)));
  match.on('desync', ({ tick, seats }) => {
    const names = new Intl.ListFormat('en').format(seats.map((seat) => nameOf(match, seat)));
    showProblem(
      new Error(
        `at tick ${tick} the game came out differently for ${names} than for you. The server's re-run of the replay decides the result`,
      ),
    );
  });
}
