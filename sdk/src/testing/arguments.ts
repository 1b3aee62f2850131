import { TicksealError } from '../error.js';

/** A game that leaves its version to the Vite plugin has none in a test. */
export function withVersion<Played extends { version: string }>(game: Played): Played {
  if (typeof game !== 'object' || !game || game.version !== undefined) return game;
  return Object.create(game, { version: { value: 'test' } }) as Played;
}

export function checkRange(what: string, value: number, least: number, most: number): void {
  if (!Number.isInteger(value) || value < least || value > most)
    throw new TicksealError('bad-request', `${what} is ${value}, and must be a whole number from ${least} to ${most}`);
}
