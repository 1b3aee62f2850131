// What the page must know of the arena. The game itself is `crates/arena`.

import type { Body } from 'tickseal/match';
import type { Rules } from 'tickseal/rooms';

/** The hash of the current module. The build fills it in. */
declare const ARENA_MODULE: string;

export const GAME = { game: 'arena', version: ARENA_MODULE.slice(0, 12) };
export const MODULE = ARENA_MODULE;
export const TICKS_PER_SECOND = 60;

export const Key = { up: 1, down: 2, left: 4, right: 8, dash: 16 } as const;
export const Kind = { field: 0, goal: 1, player: 2, ball: 3, crate: 4 } as const;

/** By seat. */
export const COLORS = ['#38bdf8', '#fb7185', '#4ade80', '#c084fc', '#fb923c', '#2dd4bf', '#f0abfc', '#a3e635'];

export interface Result {
  scores: number[];
  winners: number[];
}

export function rules(seconds: number): Rules {
  const options = JSON.stringify({ ticks: seconds * TICKS_PER_SECOND });
  return { mode: 'mesh', module: MODULE, options, tickMicros: 16_667, deadlineMs: 400 };
}

export function command(keys: number): Uint8Array {
  return new Uint8Array(keys === 0 ? [] : [keys]);
}

export function find(bodies: Body[], kind: number, seat: number | null = null): Body | undefined {
  return bodies.find((body) => body.kind === kind && body.seat === seat);
}

export function colorOf(seat: number): string {
  return COLORS[seat % COLORS.length] ?? '#fff';
}
