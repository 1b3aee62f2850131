// What TypeScript infers and refuses in a game's code. Only `tsc` reads this.

import {
  type CommandOf,
  defineGame,
  type Ending,
  type Game,
  type GameModule,
  Match,
  type MatchOptions,
  rulesFor,
  type Setup,
  type Step,
} from 'tickseal/match';
import { MultiplayerScene, type SceneOptions } from 'tickseal/phaser';
import { PlanckMultiplayerScene } from 'tickseal/phaser-planck';
import { definePlanckGame, type PlanckGame, World } from 'tickseal/planck';
import { play } from 'tickseal/play';
import type { Room, Round } from 'tickseal/rooms';
import { checkGame, playMatch } from 'tickseal/testing';
import { verifyReplay } from 'tickseal/verify';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `typeOf(value).is<T>(true)` compiles only if the value has exactly that type. */
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };
declare const [room, round, module]: [Room, Round, GameModule];

interface State {
  score: number;
}
type Command = { fire: boolean; move: number; aim: number; weapon: number };
const command: Command = { fire: true, move: 0, aim: 0, weapon: 0 };

const named = defineGame({
  name: 'named',
  init({ options }): State {
    typeOf(options).is<{ laps: number; track: string }>(true);
    return { score: 0 };
  },
  step(state, { commands, players, joined }) {
    typeOf(players[0]?.name).is<string | undefined>(true);
    typeOf(joined).is<readonly number[]>(true);
    typeOf(state).is<State>(true);
    typeOf(commands).is<Command[]>(true);
  },
  result: ({ score }) => score > 3 && { winners: [0] },
  input: { fire: 'boolean', move: 'axis', aim: 'angle', weapon: { min: 0, max: 3 } },
  defaultOptions: { laps: 3, track: 'oval' },
});
typeOf(command).is<CommandOf<typeof named.input>>(true);
// @ts-expect-error -- no such kind of field
defineGame({ name: 'wrong', input: { fire: 'bool' }, init: () => ({}), step() {} });

rulesFor(named, { options: { laps: 5 } });
// @ts-expect-error -- no such option
rulesFor(named, { options: { lap: 5 } });
// @ts-expect-error -- of another type
rulesFor(named, { options: { laps: '5' } });

const match = await Match.start(room, round, {
  game: named,
  command: ({ state }) => ({ ...command, move: state.score }),
});
typeOf(match.confirmedState).is<State>(true);
typeOf((await match.ended).parsedResult).is<{ winners: number[] } | null>(true);
export const asReleased: Match<State> = match;
// @ts-expect-error -- a field is misspelled
await Match.start(room, round, { game: named, command: () => ({ fier: true, move: 0, aim: 0, weapon: 0 }) });
// @ts-expect-error -- bytes, for a game with an input
await Match.start(room, round, { game: named, command: () => [1] });
await verifyReplay('', named);

const session = play({
  game: named,
  rules: { options: { laps: 1 } },
  command: ({ state }) => ({ ...command, move: state.score }),
});
typeOf(session.match?.state).is<State | undefined>(true);
typeOf(session.ending?.parsedResult).is<{ winners: number[] } | null | undefined>(true);
await session.start({ options: { laps: 2 } });
// @ts-expect-error -- no such option
await session.start({ options: { lap: 2 } });
// @ts-expect-error -- bytes, for a game with an input
play({ game: named, command: () => [1] });
play({ game: { name: 'module', module: '00' }, rules: { options: '60' }, command: () => [1] });
play({ game: { name: 'chat' } });
typeOf((await Match.watch(room, round, { game: named })).state).is<State>(true);

const played = await playMatch(named, {
  options: { laps: 1 },
  bots: [({ state }) => ({ ...command, move: state.score })],
});
typeOf(played.parsedResult).is<{ winners: number[] } | null>(true);
typeOf(played.states).is<State[]>(true);
// @ts-expect-error -- fields are missing
await playMatch(named, { bots: [() => ({ fire: true })] });
// @ts-expect-error -- no such option
await checkGame(named, { options: { lap: 1 } });

export class NamedScene extends MultiplayerScene<State, typeof named> {
  constructor() {
    super(named, { rules: { options: { laps: 1 } } });
  }
  command(): Command {
    return command;
  }
  createSprite(): undefined {}
  override onEnd(ending: Ending<{ winners: number[] }>): void {
    typeOf(ending).is<Awaited<NonNullable<NamedScene['match']>['ended']>>(true);
  }
}

export const physical = definePlanckGame({
  name: 'physical',
  input: { push: 'axis' },
  init: () => ({ world: new World() }),
  step: (_, { commands }) => typeOf(commands).is<{ push: number }[]>(true),
  beginContact: (_, __, { commands }) => typeOf(commands).is<{ push: number }[]>(true),
});

export class WrongScene extends PlanckMultiplayerScene<{ world: World }, typeof physical> {
  // @ts-expect-error -- a field is misspelled
  command(): { pull: number } {
    return { pull: 1 };
  }
}

// Games as the first release had them.

const inferred = defineGame({
  name: 'bytes',
  version: '1',
  init: ({ options }) => ({ score: options.length }),
  step: (_, { commands }) => typeOf(commands).is<Uint8Array[]>(true),
  result: ({ score }) => score > 3 && 'won',
});
const init = ({ options }: Setup): State => ({ score: options.length });
const step = (state: State, { commands }: Step): void => void (state.score += commands[0]?.[0] ?? 0);
const explicit: Game<State, number> = defineGame<State, number>({
  name: 'bytes',
  version: '1',
  init,
  step,
  save: ({ score }) => score,
  load: (score) => ({ score }),
});
export const games: Game[] = [inferred, explicit, defineGame({ name: 'bytes', version: '1', init, step })];
// A program may call its game with a setup and a step that it has made itself.
declare const random: Setup['random'];
const ownSetup: Setup = { seats: 1, options: '', dt: 1, random };
const ownStep: Step = { ...ownSetup, tick: 1, commands: [], presence: ['present'], emit() {} };
explicit.step(explicit.init(ownSetup), ownStep);
typeOf(inferred.version).is<string>(true);

rulesFor(inferred, { options: '{}' });
rulesFor({ name: 'bytes', version: '1', init: () => ({}), step() {} }, { options: '60' });
// @ts-expect-error -- an object, for a game without defaults
rulesFor(inferred, { options: { laps: 1 } });

const options: MatchOptions<State> = { game: explicit, command: () => new Uint8Array(1) };
export const matches: Match<State>[] = [
  await Match.start<State>(room, round, options),
  await Match.start(room, round, { game: inferred, command: () => [1] }),
];
export const ending: Ending = await (await Match.start(room, round, { game: module, command: () => [1] })).ended;
// @ts-expect-error -- fields, for a game without an input
await Match.start(room, round, { game: inferred, command: () => command });

export class BytesScene<Any> extends MultiplayerScene<Any> {
  constructor(game: Game<Any>, options: SceneOptions) {
    super(game, { ...options, rules: { options: '60' } });
  }
  command(): number[] {
    return [1];
  }
  createSprite(): undefined {}
  override onMatch(match: Match<Any>): void {
    typeOf(match.state).is<Any>(true);
  }
}

declare const definition: PlanckGame<{ world: World; goals: number }>;
export class BytesPlanckScene extends PlanckMultiplayerScene {
  constructor() {
    super(definePlanckGame<{ world: World; goals: number }>(definition));
  }
  command(): Uint8Array {
    return new Uint8Array();
  }
}
