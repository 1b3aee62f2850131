import { TicksealError } from '../error.js';
import type { GameEvent } from '../generated/netcode.js';
import { MAX_SCRIPT_NAME_BYTES, type Rules, SCRIPT_PREFIX } from '../generated/sim.js';
import type { Body } from './bodies.js';
import type { Presence } from './presence.js';
import type { Random } from './random.js';

/** All that a game may base its first state on. */
export interface Setup {
  /** The number of players. */
  seats: number;
  /** The room's options for the game, as they were given. */
  options: string;
  /** The length of a tick, in seconds. */
  dt: number;
  random: Random;
}

/** All that a step may read, besides the state. */
export interface Step extends Setup {
  /** The first is 1. */
  tick: number;
  /** By seat. One is empty if it is missing, and a player can send any bytes at all. */
  commands: Uint8Array[];
  /** By seat. */
  presence: Presence[];
  /** Tells the page that something happened, once however often the tick is played. */
  emit: (event: EventFields) => void;
}

/** What is left out is 0, or no seat. `id`, `kind` and `seat` tell an event from others after a rollback. */
export type EventFields = Partial<Omit<GameEvent, 'status' | 'tick'>>;

/** What is left out is 0, no seat, or a circle. */
export type BodyFields = Pick<Body, 'id'> & Partial<Body>;

/** A game in TypeScript. The same setup and commands must give the same state on every machine. */
export interface Game<State = unknown, Saved = unknown> {
  /** With `version`, up to 63 printable ASCII characters. */
  name: string;
  /** Change it whenever the game plays differently. Only players of one version meet. */
  version: string;
  /** The state before the first tick: an object that holds everything a step reads or changes. */
  init(setup: Setup): State;
  /** Plays one tick, by changing `state`. */
  step(state: State, step: Step): void;
  /** The outcome, as text or as a value for JSON. Until the game is over: nothing, null or false. */
  result?(state: State): unknown;
  /** What there is to draw. The SDK moves each body smoothly from tick to tick. */
  view?(state: State): BodyFields[];
  /** By default, a deep copy. */
  save?(state: State): Saved;
  /** The inverse of `save`. It may get the same `saved` again, so it must leave that as it is. */
  load?(saved: Saved): State;
  /** A number, or plain data, by which peers notice that they differ. By default, the whole state. */
  hash?(state: State): unknown;
}

/** Checks a game, and lets TypeScript infer its state from `init`. */
export function defineGame<State, Saved = State>(game: Game<State, Saved>): Game<State, Saved> {
  gameId(game);
  return game;
}

/** What a game is called in `rules.module`. It throws if this is no game. */
export function gameId(game: Game): string {
  const wrong = (what: string): TicksealError => new TicksealError('bad-request', `a game needs ${what}`);
  if (typeof game?.init !== 'function' || typeof game.step !== 'function') throw wrong('the functions init and step');
  if (!game.save !== !game.load) throw wrong('both save and load, or neither');
  const name = `${game.name}@${game.version}`;
  if (!game.name || typeof game.version !== 'string' || !/^[ -~]+$/.test(name) || name.length > MAX_SCRIPT_NAME_BYTES) {
    throw wrong(
      `a name and a version, which are strings of at most ${MAX_SCRIPT_NAME_BYTES - 1} printable ASCII characters together`,
    );
  }
  return SCRIPT_PREFIX + name;
}

/** A room's rules for a game. By default it is `mesh` at 60 ticks a second, with a deadline of 400 ms. */
export function rulesFor(game: Game, rules: Partial<Omit<Rules, 'module'>> = {}): Rules {
  const { mode = 'mesh', options = '', tickMicros = 16_667, deadlineMs = 400 } = rules;
  return { mode, module: gameId(game), options, tickMicros, deadlineMs };
}
