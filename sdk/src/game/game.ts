import { TicksealError } from '../error.js';
import type { GameEvent } from '../generated/netcode.js';
import { MAX_SCRIPT_NAME_BYTES, type Rules, SCRIPT_PREFIX } from '../generated/sim.js';
import type { Body } from './bodies.js';
import { codecOf, type CommandOf, type InputFields } from './input.js';
import { defaultsOf, writeOptions } from './options.js';
import type { Players } from './players.js';
import type { Presence } from './presence.js';
import type { Random } from './random.js';

/**
 * All that a game may base its first state on. A game always gets every field, which is `Required<Setup>`: some are
 * optional here only for programs that make a setup or a step of their own.
 */
export interface Setup<Options = string> {
  /** The number of seats, empty ones included. */
  seats: number;
  /** The room's options for the game, as an object if it has `defaultOptions`, and otherwise as text. */
  options: Options;
  /** The length of a tick, in seconds. */
  dt: number;
  random: Random;
  /** By seat, and null for an empty one. A player who has left stays here until the seat is taken again. */
  players?: Players;
}

/** All that a step may read, besides the state. */
export interface Step<Command = Uint8Array, Options = string> extends Setup<Options> {
  /** The first is 1. */
  tick: number;
  /**
   * By seat. With a declared `input`, its fields: always in range, and neutral if the command is missing.
   * Otherwise any bytes at all, and none if it is missing.
   */
  commands: Command[];
  /** By seat. */
  presence: Presence[];
  /** The seats that a newcomer takes at this tick. */
  joined?: readonly number[];
  /** What players sent with `match.act`, and counts at this tick. Each comes once, and a seat's come in their order. */
  actions?: readonly GameAction[];
  /** Tells the page that something happened, once however often the tick is played. Every seat and watcher is told. */
  emit: (event: EventFields) => void;
}

/** A move, a chat line or a purchase. */
export interface GameAction {
  seat: number;
  /** A page can send any JSON, at any time: check its shape, and whether it is that seat's turn. */
  value: unknown;
}

/** What is left out is 0, or no seat. `id`, `kind` and `seat` tell an event from others after a rollback. */
export type EventFields = Partial<Omit<GameEvent, 'status' | 'tick'>>;

/** What is left out is 0, no seat, or a circle. */
export type BodyFields = Pick<Body, 'id'> & Partial<Body>;

/** What `defineGame` takes. The same setup and commands must give the same state on every machine. */
export interface GameDefinition<State, Saved, Input, Options, Result, View = unknown> {
  /** With `version`, up to 63 printable ASCII characters. */
  name: string;
  /** Change it whenever the game plays differently. Only players of one version meet. `tickseal/vite` can fill it in. */
  version?: string;
  /** What a player can do, such as `{ jump: 'boolean', move: 'axis' }`. Without it, commands are bytes. */
  input?: Input;
  /** Every option with its default, in what JSON can hold. Without it, the options are text. */
  defaultOptions?: Options;
  /** The state before the first tick: an object that holds everything a step reads or changes. */
  init(setup: Required<Setup<Options>>): State;
  /** Plays one tick, by changing `state`. */
  step(state: State, step: Required<Step<CommandOf<Input>, Options>>): void;
  /** The outcome, as text or as a value for JSON. Until the game is over: nothing, null or false. */
  result?(state: State): Result;
  /** What there is to draw. The SDK moves each body smoothly from tick to tick. Without `viewFor`, all see it. */
  view?(state: State): BodyFields[];
  /** The bodies that a seat may see, in place of `view`. `seat` is null for a watcher. */
  viewFor?(state: State, seat: number | null): BodyFields[];
  /** What a seat may know, as JSON of up to 64 KiB. It becomes `match.playerView`. `seat` is null for a watcher. */
  playerView?(state: State, seat: number | null): View;
  /** By default, a deep copy. */
  save?(state: State): Saved;
  /** The inverse of `save`. It may get the same `saved` again, so it must leave that as it is. */
  load?(saved: Saved): State;
  /** A number, or plain data, by which peers notice that they differ. By default, the whole state. */
  hash?(state: State): unknown;
}

/** A game in TypeScript. */
export interface Game<
  State = unknown,
  Saved = unknown,
  Input = undefined,
  Options = string,
  Result = unknown,
  View = unknown,
> extends GameDefinition<State, Saved, Input, Options, Result, View> {
  version: string;
  init(setup: Setup<Options>): State;
  step(state: State, step: Step<CommandOf<Input>, Options>): void;
}

/** A game with any input and options. */
export interface AnyGame<State = unknown> extends Omit<Game<State>, 'input' | 'defaultOptions' | 'init' | 'step'> {
  input?: InputFields;
  defaultOptions?: unknown;
  init(setup: Setup<unknown>): State;
  step(state: State, step: Step<unknown, unknown>): void;
}

/** What a room's creator can choose of its rules. */
export interface GameRules<Options = string> extends Partial<Omit<Rules, 'module' | 'options'>> {
  /** For a game with `defaultOptions`, those that differ. */
  options?: Partial<Options>;
}

/** Checks a game, and lets TypeScript infer its types from `init`, `input`, `defaultOptions`, `result` and `playerView`. */
export function defineGame<
  State,
  Saved = State,
  Input extends InputFields | undefined = undefined,
  Options extends object | string = string,
  Result = unknown,
  View = unknown,
>(game: GameDefinition<State, Saved, Input, Options, Result, View>): Game<State, Saved, Input, Options, Result, View> {
  // The Vite plugin gives a game its version after this call.
  checkedId(game as AnyGame, game?.version ?? '');
  return game as Game<State, Saved, Input, Options, Result, View>;
}

/** What a game is called in `rules.module`. It throws if this is no game. */
export function gameId(game: AnyGame): string {
  const id = checkedId(game, game?.version ?? '');
  if (typeof game.version !== 'string')
    throw new TicksealError('bad-request', 'a game needs a version: declare one, or build it with tickseal/vite');
  return id;
}

function checkedId(game: AnyGame, version: unknown): string {
  const wrong = (what: string): TicksealError => new TicksealError('bad-request', `a game needs ${what}`);
  if (typeof game?.init !== 'function' || typeof game.step !== 'function') throw wrong('the functions init and step');
  if (!game.save !== !game.load) throw wrong('both save and load, or neither');
  const name = `${game.name}@${String(version)}`;
  if (!game.name || typeof version !== 'string' || !/^[ -~]+$/.test(name) || name.length > MAX_SCRIPT_NAME_BYTES) {
    throw wrong(
      `a name and a version, which are strings of at most ${MAX_SCRIPT_NAME_BYTES - 1} printable ASCII characters together`,
    );
  }
  // Each of these throws if its declaration is wrong.
  codecOf(game);
  optionsText(game, '');
  return SCRIPT_PREFIX + name;
}

/** A room's rules for a game. By default it is `mesh` at 60 ticks a second, with a deadline of 400 ms. */
export function rulesFor<Input = undefined, Options = string>(
  game: Game<unknown, unknown, Input, Options>,
  rules: GameRules<Options> = {},
): Rules {
  const { options = '' } = rules;
  return rulesNaming(gameId(game as AnyGame), optionsText(game, options), rules);
}

/** The same for any game, by its id. */
export function rulesNaming(module: string, options: string, rules: Omit<GameRules, 'options'>): Rules {
  const { mode = 'mesh', tickMicros = 16_667, deadlineMs = 400, leaveAfterMs, secret } = rules;
  const named: Rules = { mode, module, options, tickMicros, deadlineMs };
  // Servers and pages that do not know a field refuse rules that have it.
  if (leaveAfterMs !== undefined) named.leaveAfterMs = leaveAfterMs;
  if (secret) named.secret = true;
  return named;
}

/** The options as the rules have them. */
export function optionsText(game: { defaultOptions?: unknown }, options: unknown): string {
  const defaults = defaultsOf(game);
  if (defaults) return writeOptions(defaults, options);
  if (typeof options === 'string') return options;
  throw new TicksealError('bad-request', "this game's options are text: to pass an object, give it `defaultOptions`");
}
