import type { Game } from '../game/game.js';
import type { Mesh } from '../mesh/index.js';
import type { GameModule } from './game-module.js';
import type { Match } from './match.js';

export interface MatchOptions<State = unknown> {
  /** Called once a tick for what the player is doing: up to 32 bytes, and none for nothing. */
  command(match: Match<State>): ArrayLike<number>;
  /** Needed unless the mode is `hosted`. */
  game?: GameModule | Game<State>;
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

export interface Ending {
  /**
   * - `closed`: the sealer has closed the replay. Without a result, the match was given up.
   * - `left`: this player left.
   * - `dropped`: this player gave no command for a minute, and the others played on.
   * - `over`: the match ended while this page was cut off.
   * - `replaced`: another page has taken this seat.
   * - `sealer-lost`: nobody has sealed for five minutes, or the server that did was restarted. Without a server, for 20 seconds.
   * - `forged`: the sealer lied about this player's commands, or about the replay.
   */
  outcome: 'closed' | 'left' | 'dropped' | 'over' | 'replaced' | 'sealer-lost' | 'forged';
  /** What the game ended with, if that is known. */
  result: string | null;
  /** The replay, or as much of it as this page has. In `hosted`, only the server has any. */
  replay: string | null;
}

export interface LinkStatistics {
  peer: number | 'server';
  /** `relayed` is a link through TURN, and `server` the match's WebSocket. */
  route: 'direct' | 'relayed' | 'server' | 'down';
  roundTripMs: number;
  /** The share of its last 128 packets that has not come. */
  loss: number;
}

export interface Statistics {
  /** The newest tick that was played. */
  tick: number;
  /** The newest tick that no rollback can change. */
  confirmed: number;
  rollbacks: number;
  deepestRollback: number;
  /** Rises when the sealer changes. */
  term: number;
  sealer: number | 'server';
  isCatchingUp: boolean;
  /** Whether the game stands still for want of seals or snapshots. */
  isStalled: boolean;
  links: LinkStatistics[];
}

export type Presence = 'present' | 'away' | 'left';

/** Something that happened in the game, such as a goal. */
export interface GameEvent {
  /** Every event is `predicted` once, and then `confirmed` or `cancelled`. */
  status: 'predicted' | 'confirmed' | 'cancelled';
  /** When. A page that catches up gets old events. */
  tick: number;
  /** With `kind` and `seat`, this tells the event from others. */
  id: number;
  kind: number;
  seat: number | null;
  x: number;
  y: number;
  value: number;
}

/** Something that would make players' games differ, as `debug` finds it. It also goes to the console. */
export interface Warning {
  /**
   * - `impure`: the game called `Math.random`, `Math.sin`, `Date.now` or the like.
   * - `rollback`: a tick played differently the second time.
   * - `desync`: another page has another state.
   */
  kind: 'impure' | 'rollback' | 'desync';
  tick: number;
  /** The first that differs, such as `state.players[1].x`. */
  field?: string;
  message: string;
}

export interface MatchEvents {
  warning: [warning: Warning];
  event: [event: GameEvent];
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
