import type { Game } from '../game/game.js';
import type { PageCommand } from '../game/input.js';
import type { Warning } from '../game/warning.js';
import type { GameEvent } from '../generated/netcode.js';
import type { Mesh } from '../mesh/index.js';
import type { GameModule } from './game-module.js';
import type { Match } from './match.js';

export interface MatchOptions<State = unknown, Input = undefined, Options = string, Result = unknown, View = unknown> {
  /** Called once a tick for what the player is doing: the fields of the game's `input`, or else up to 32 bytes. */
  command(match: Match<State, unknown, View>): PageCommand<Input>;
  /** In `hosted` it is needed only for its `input`. */
  game?: GameModule | Game<State, unknown, Input, Options, Result, View>;
  /** For developing a TypeScript game: plays every tick twice, and emits `warning`s. */
  debug?: boolean;
  /** Links to the other players. Without them everything goes through the server, as it does in `hosted`. */
  mesh?: Mesh;
  /** Ticks between a command and its effect. Each hides that much of the others' lag. By default 0. */
  inputDelay?: number;
  /** How many states are kept for rollback. By default, enough for the deadline and 2 seconds. */
  history?: number;
  /** How far `view` is behind the newest state. By default 150 in `hosted`, and otherwise 0. */
  drawDelayMs?: number;
  /** In `hosted`, the time between two snapshots. By default 50. */
  snapshotMs?: number;
  /** Whether a hidden page is `away`, which is the default, or goes on calling `command`. */
  whenHidden?: 'away' | 'play';
}

/**
 * A watcher runs the game itself, so it needs `game` in every mode, unless the match is secret. Its `drawDelayMs` is
 * 250 by default.
 */
export type WatchOptions<State = unknown, Input = undefined, Options = string, Result = unknown, View = unknown> = Pick<
  MatchOptions<State, Input, Options, Result, View>,
  'game' | 'drawDelayMs'
>;

export interface Ending<Parsed = unknown> {
  /**
   * - `closed`: the sealer has closed the replay. Without a result, the match was given up.
   * - `left`: this player left.
   * - `dropped`: this player gave no command for the rules' `leaveAfterMs`, lost the seat to a newcomer, or came late
   *   and was not let in. The others played on.
   * - `over`: the match ended while this page was cut off.
   * - `replaced`: another page has taken this seat.
   * - `sealer-lost`: nobody has sealed for five minutes, or the server that did was restarted. Without a server, for 20 seconds.
   * - `forged`: the sealer lied about this player's commands or actions, or about the replay.
   */
  outcome: 'closed' | 'left' | 'dropped' | 'over' | 'replaced' | 'sealer-lost' | 'forged';
  /** What the game ended with, if that is known. */
  result: string | null;
  /** The same as an object, if it is an object or a list in JSON. */
  parsedResult: Parsed | null;
  /** The replay, or as much of it as this page has. A watcher has none, and in `hosted` nor has a player. */
  replay: string | null;
}

export interface MatchEvents<View = unknown> {
  warning: [warning: Warning];
  event: [event: GameEvent];
  /** A newcomer has this seat from `tick` on. That is confirmed, and `players` has them. */
  join: [arrival: { seat: number; tick: number }];
  /** `playerView` has changed, or has its first value. */
  playerView: [view: View];
  /** A new sealer has dropped the sealed ticks after `to`, and with them their confirmed events. */
  rewind: [ticks: { from: number; to: number }];
  /** These seats' games differ from this page's. Each seat is reported once. */
  desync: [desync: { tick: number; seats: number[] }];
}

/** A worse network, to try a game on. */
export interface Impairment {
  /** Added each way. */
  delayMs?: number;
  /** The share of packets that is dropped each way, from 0 to 1. */
  loss?: number;
}
