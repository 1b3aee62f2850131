import type { Body } from '../game/bodies.js';
import type { GameRules } from '../game/game.js';
import type { PageCommand } from '../game/input.js';
import type { GamePlayer } from '../game/players.js';
import type { Random } from '../game/random.js';
import type { Statistics } from '../generated/netcode.js';
import type { Impairment } from '../match/types.js';
import type { Report } from '../verify/verify-replay.js';

/** What a bot knows when it decides. */
export interface Turn<State = unknown, View = unknown> {
  seat: number;
  /** The tick that the seat's page shows. */
  tick: number;
  /** The seat's newest state, to read only. In `hosted`, where a page has none, the server's. */
  state: State;
  /** What the seat's page would draw. */
  view: () => Body[];
  /** What `match.playerView` is on the seat's page. In `hosted` it is undefined until the first view has come. */
  playerView: View | undefined;
  /** Sends an action, as `match.act` does. If that is refused, `playMatch` rejects with the same code. */
  act: (value: unknown) => void;
  /** How many of the seat's actions are still on their way. A bot that plays in turns waits until there are none. */
  pendingActions: number;
  /** The bot's own generator, from the match's `seed`. */
  random: Random;
  /** Gives up the seat, as `match.leave()` does. */
  leave: () => void;
}

/** Called once a tick for a seat's command. Nothing is the neutral one. */
export type Bot<State = unknown, Input = undefined, View = unknown> = (
  turn: Turn<State, View>,
) => PageCommand<Input> | void;

/** A bot that comes during the match. */
export interface Join<State = unknown, Input = undefined, View = unknown> {
  seat: number;
  /** When it asks for the seat. If somebody is still there, it waits for them to leave. */
  tick: number;
  bot: Bot<State, Input, View>;
  player?: Partial<GamePlayer>;
}

/** The network has a delay of 40 ms and loses 2% of packets, unless you say otherwise. */
export interface PlayOptions<State = unknown, Input = undefined, Options = string, View = unknown>
  extends GameRules<Options>, Impairment {
  /** One for each seat, or null for a seat that starts empty. */
  bots: (Bot<State, Input, View> | null)[];
  /** By seat, what the game is told of the bots. By default each has a name and a user, and no metadata. */
  players?: (Partial<GamePlayer> | null)[];
  joins?: Join<State, Input, View>[];
  /** Decides the game's and the bots' random numbers, and the fate of each packet. By default 1. */
  seed?: number;
  /** As for `Match.start`. */
  inputDelay?: number;
  /** A match that lasts longer fails with `timeout`. By default 300. */
  maxSeconds?: number;
}

/** Two seats signed different states. */
export interface Desync {
  tick: number;
  seats: [number, number];
  /** The first field that differs, such as `state.players[1].x`. */
  field?: string;
}

export interface PlayedMatch<State = unknown, Parsed = unknown, View = unknown> {
  /** What the game ended with. Null if every seat left first. */
  result: string | null;
  /** The same as an object, if it is an object or a list in JSON. */
  parsedResult: Parsed | null;
  /** By seat, its last player's last confirmed state, and nothing if it had none. In `hosted`, the server's. */
  states: State[];
  /** By seat, the last `match.playerView` of its last player. */
  playerViews: (View | undefined)[];
  desyncs: Desync[];
  /** By seat, as `states` is. */
  statistics: Statistics[];
  replay: string;
  /** What `verifyReplay` says of `replay`. */
  report: Report;
}
