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

/** The netcode checks the limits. */
export function actionText(value: unknown): string {
  try {
    const text = JSON.stringify(value) as string | undefined;
    if (text !== undefined) return text;
  } catch (cause) {
    throw new TicksealError('bad-action', `an action must be JSON: ${String(cause)}`, { cause });
  }
  throw new TicksealError('bad-action', `an action must be JSON, not ${typeof value}`);
}
