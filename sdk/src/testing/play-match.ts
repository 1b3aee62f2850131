import { TicksealError } from '../error.js';
import { type AnyGame, type Game, rulesFor } from '../game/game.js';
import { type ParsedResult, parseResult } from '../game/result.js';
import { MAX_SEATS } from '../generated/sim.js';
import { verifyReplay } from '../verify/verify-replay.js';
import { checkRange, withVersion } from './arguments.js';
import { BotMatch } from './bot-match.js';
import { loadTesting } from './load.js';
import type { PlayedMatch, PlayOptions } from './types.js';

/**
 * Plays a whole match of bots through the netcode, in virtual time. The same options give the same replay. It rejects
 * with `game-failed` if the game throws, and with what a bot throws.
 */
export async function playMatch<State, Input = undefined, Options = string, Result = unknown>(
  game: Game<State, unknown, Input, Options, Result>,
  options: PlayOptions<State, Input, Options>,
): Promise<PlayedMatch<State, ParsedResult<Result>>> {
  const played = withVersion(game);
  const { bots, seed = 1, delayMs = 40, loss = 0.02, inputDelay = 0, maxSeconds = 300 } = options;
  if (!Array.isArray(bots) || !bots.every((bot) => typeof bot === 'function'))
    throw new TicksealError('bad-request', '`bots` must be a list of functions, one for each seat');
  checkRange('the number of bots', bots.length, 1, MAX_SEATS);
  checkRange('seed', seed, 0, 0xffff_ffff);
  checkRange('delayMs', Math.round(delayMs), 0, 60_000);
  checkRange('inputDelay', inputDelay, 0, 255);
  checkRange('maxSeconds', Math.ceil(maxSeconds), 1, 86_400);
  if (!(loss >= 0 && loss < 1))
    throw new TicksealError('bad-request', `loss is ${loss}, and must be from 0 to below 1`);
  const rules = rulesFor(played, options);
  const plan = { rules, players: bots.length, seed, delayMs: Math.round(delayMs), loss, inputDelay };

  await loadTesting();
  const match = new BotMatch(played as AnyGame<State>, bots, seed, rules.mode === 'hosted');
  const outcome = match.play(JSON.stringify(plan), maxSeconds);
  return {
    ...outcome,
    parsedResult: parseResult(outcome.result),
    report: await verifyReplay(outcome.replay, played as AnyGame),
  };
}
