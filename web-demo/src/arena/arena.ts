// What the page must know of the arena. The game itself is `crates/arena`.

import type { Body, Match } from 'tickseal/match';
import type { Rules } from 'tickseal/rooms';
import { Key, Kind } from '../generated/arena.js';

export * from '../generated/arena.js';

/** The hash of the current module. The build fills it in. */
declare const ARENA_MODULE: string;

export const GAME = { game: 'arena', version: ARENA_MODULE.slice(0, 12) };
export const MODULE = ARENA_MODULE;
export const TICKS_PER_SECOND = 60;

/** By seat. */
const COLORS = [
  { name: 'blue', css: '#38bdf8' },
  { name: 'red', css: '#fb6476' },
  { name: 'green', css: '#4ade80' },
  { name: 'violet', css: '#a78bfa' },
  { name: 'orange', css: '#fb923c' },
  { name: 'teal', css: '#14b8a6' },
  { name: 'pink', css: '#f9a8e8' },
  { name: 'lime', css: '#bef264' },
] as const;

/** The sine of 22.5°, which divides the eight directions evenly. */
const SECTOR = 0.38;

export type Mode = Rules['mode'];
export const MODES: Mode[] = ['mesh', 'refereed', 'hosted'];

export interface Point {
  x: number;
  y: number;
}

export interface Result {
  scores: number[];
  winners: number[];
}

export function parseResult(text: string | null): Result | undefined {
  return text === null ? undefined : (JSON.parse(text) as Result);
}

export function optionsFor(seconds: number): string {
  return JSON.stringify({ ticks: seconds * TICKS_PER_SECOND });
}

/** How long a match under these rules lasts. */
export function secondsOf({ options }: Rules): number {
  return Math.ceil((JSON.parse(options) as { ticks: number }).ticks / TICKS_PER_SECOND);
}

export function command(keys: number): Uint8Array {
  return new Uint8Array(keys === 0 ? [] : [keys]);
}

/** The keys for the nearest of the eight directions. The y axis points down. */
export function keysToward({ x, y }: Point): number {
  const least = Math.hypot(x, y) * SECTOR;
  return (y < -least ? Key.up : y > least ? Key.down : 0) | (x < -least ? Key.left : x > least ? Key.right : 0);
}

export function find(bodies: Body[], kind: number, seat: number | null = null): Body | undefined {
  return bodies.find((body) => body.kind === kind && body.seat === seat);
}

export function scoreOf(bodies: Body[], seat: number): number {
  return find(bodies, Kind.goal, seat)?.value ?? 0;
}

export function colorOf(seat: number): { name: string; css: string } {
  return COLORS[seat % COLORS.length] ?? COLORS[0];
}

export function displayName(name: string | undefined, seat: number): string {
  return name || `Player ${seat + 1}`;
}

export function nameOf(match: Match, seat: number): string {
  return displayName(match.players[seat]?.name, seat);
}
