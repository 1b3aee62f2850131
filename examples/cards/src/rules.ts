import type { GameRules } from 'tickseal/match';
import { clampTurn, DEFAULTS, MAX_PLAYERS } from './game.js';

export function rulesWith(chosen: Partial<typeof DEFAULTS> = {}): GameRules<typeof DEFAULTS> {
  const options = { ...DEFAULTS, ...chosen };
  return {
    mode: 'hosted',
    secret: true,
    tickMicros: 100_000,
    // A player whose tab is hidden for one whole round of turns is still in the game.
    leaveAfterMs: Math.ceil(MAX_PLAYERS * clampTurn(options.turnSeconds) + 60) * 1000,
    options,
  };
}
